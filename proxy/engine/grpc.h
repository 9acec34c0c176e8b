/* gRPC clients look for errors in fields of their own, and make little of an HTTP status. */
#pragma once

#include "proxy/engine/request.h"

/* Tells the client of the fault and returns true, if the request is a call that can still hear. */
bool grpc_report(struct request *request, const struct fault_kind *kind);
