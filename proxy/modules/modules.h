#pragma once

#include "proxy/engine/module.h"

/* Every module, in the order in which those of one phase run. */
#define MODULES(X) \
    X(https)       \
    X(proxy)       \
    X(respond)     \
    X(redirect)    \
    X(date)        \
    X(access_log)

#define X(name) extern const struct module name##_module;
MODULES(X)
#undef X
