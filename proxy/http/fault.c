#include "proxy/http/fault.h"

#include <errno.h>

#include "proxy/http/stream.h"

const struct fault_kind fault_kinds[] = {[FAULT_NONE] = {.name = ""},
#define X(code, name, status, level, cause) [FAULT_##code] = {name, cause, status, level},
                                         FAULTS(X)
#undef X
};

struct fault connect_fault(const struct conn *conn, enum conn_trouble trouble, int error)
{
    if (trouble == CONN_HANDSHAKE_FAILED)
        return FAULT(TLS_FAILED, conn->input_error);
    if (trouble == CONN_CONNECT_TIMEOUT)
        return FAULT(CONNECT_TIMEOUT, conn->connecting ? NULL : "in the TLS handshake");
    return error == -EAGAIN ? FAULT(BACKLOG_FULL, NULL)
                            : FAULT(CONNECT_FAILED, errno_detail(error));
}
