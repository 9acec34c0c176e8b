/* What a template can say about a request. */
#pragma once

#include "proxy/engine/request.h"

struct variable;

/* The result lasts at least until the request ends or waits. */
typedef struct bytes variable_getter(const struct request *request,
                                     const struct variable *variable);

/* A name, resolved at load time. */
struct variable {
    variable_getter *get;
    struct bytes key; /* the field, cookie or argument */
    size_t group;
    bool decoded; /* part of the path, with its escapes undone */
};

/* Records why, if it returns false. */
bool variable_resolve(struct config *config, struct config_position at, struct bytes name,
                      struct variable *variable);
