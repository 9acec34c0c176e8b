/* What a template can say about a request. */
#pragma once

#include "proxy/engine/request.h"

struct variable;

/* The result lasts at least until the request ends or waits. */
typedef struct bytes variable_getter(const struct request *request,
                                     const struct variable *variable);

/* What it is already, which decides how it goes into a URL. */
enum variable_form {
    FORM_TEXT,
    FORM_DECODED_PATH,
    FORM_QUERY,
};

/* A name, resolved at load time. */
struct variable {
    variable_getter *get;
    struct bytes key; /* the field, cookie or argument */
    size_t group;
    enum variable_form form;
};

/* Records why, if it returns false. */
bool variable_resolve(struct config *config, struct config_position at, struct bytes name,
                      struct variable *variable);
