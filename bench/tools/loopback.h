/* The tools speak only to 127.0.0.1. */
#pragma once

#include <netinet/in.h>

struct sockaddr_in loopback_address(unsigned port);

/* Returns a blocking listener whose connections have TCP_NODELAY, or exits. */
int loopback_listen(unsigned port);

/* Returns a blocking connection with TCP_NODELAY, or -1. */
int loopback_connect(unsigned port);
