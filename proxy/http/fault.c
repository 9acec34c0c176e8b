#include "proxy/http/fault.h"

const struct fault_kind fault_kinds[] = {[FAULT_NONE] = {.name = ""},
#define X(code, name, status, level, cause) [FAULT_##code] = {name, cause, status, level},
                                         FAULTS(X)
#undef X
};
