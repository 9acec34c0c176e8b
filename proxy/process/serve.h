/* The main thread of a running proxy. */
#pragma once

#include "proxy/process/snapshot.h"

/* Serves until a stop signal. Returns false, having recorded or printed why, if it cannot start. */
bool serve(struct config *config, const struct snapshot *snapshot);
