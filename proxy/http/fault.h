/* Every reason for which the proxy fails a request itself. */
#pragma once

#include "proxy/common/log.h"

/* Code, name in logs, status, log level and cause. A client is told the cause of its own faults. */
#define FAULTS(X)                                                                                  \
    X(BAD_REQUEST, "bad_request", 400, LOG_INFO, "the request is malformed")                       \
    X(AMBIGUOUS_PATH, "ambiguous_path", 400, LOG_INFO,                                             \
      "decoding %2F or merging // in the path would choose another route")                         \
    X(PLAIN_TO_TLS, "plain_http_to_tls", 400, LOG_INFO, "plain HTTP was sent to an HTTPS port")    \
    X(NO_CERTIFICATE, "no_client_certificate", 403, LOG_INFO,                                      \
      "this site needs HTTPS and a client certificate")                                            \
    X(MISDIRECTED, "misdirected", 421, LOG_INFO, "this site needs a connection of its own")        \
    X(NO_SITE, "no_site", 404, LOG_INFO, "no site has this host name")                             \
    X(NO_ROUTE, "no_route", 404, LOG_INFO, "no route matches this request")                        \
    X(METHOD_REFUSED, "method_refused", 405, LOG_INFO, "CONNECT and TRACE are not served")         \
    X(HEAD_TIMEOUT, "request_head_timeout", 408, LOG_INFO, "the request head took too long")       \
    X(BODY_TIMEOUT, "request_body_timeout", 408, LOG_INFO, "the request body stopped arriving")    \
    X(TARGET_TOO_LONG, "target_too_long", 414, LOG_INFO,                                           \
      "the request line is longer than max_request_head")                                          \
    X(HEAD_TOO_LARGE, "request_head_too_large", 431, LOG_INFO, "the request head is too large")    \
    X(UNKNOWN_CODING, "unknown_coding", 501, LOG_INFO, "the only transfer coding is chunked")      \
    X(UNKNOWN_VERSION, "unknown_version", 505, LOG_INFO,                                           \
      "this version of HTTP is not spoken here")                                                   \
    X(CLIENT_GONE, "client_gone", 499, LOG_INFO, "the client closed the connection")               \
    X(SEND_TIMEOUT, "send_timeout", 499, LOG_INFO, "the client stopped reading")                   \
    X(TUNNEL_TIMEOUT, "tunnel_timeout", 408, LOG_INFO, "the tunnel was silent for too long")       \
    X(INTERNAL, "internal_error", 500, LOG_ERROR, "the request could not be handled")              \
    X(STOPPED, "shutdown_timeout", 503, LOG_WARNING, "the proxy stopped before the request ended") \
    X(NO_SLOT, "no_free_slot", 503, LOG_ERROR,                                                     \
      "max_connections leaves no slot to reach the backend")                                       \
    X(CONNECT_FAILED, "upstream_connect_failed", 502, LOG_ERROR, "cannot connect to the backend")  \
    X(CONNECT_TIMEOUT, "upstream_connect_timeout", 504, LOG_ERROR,                                 \
      "connecting to the backend took too long")                                                   \
    X(BACKLOG_FULL, "upstream_backlog_full", 504, LOG_ERROR,                                       \
      "the backend's socket has a full backlog")                                                   \
    X(TLS_FAILED, "upstream_tls_failed", 502, LOG_ERROR,                                           \
      "the TLS handshake with the backend failed")                                                 \
    X(UPSTREAM_REFUSED, "upstream_refused", 502, LOG_ERROR, "the backend turned the request away") \
    X(UPSTREAM_RESET, "upstream_reset", 502, LOG_ERROR, "the backend's stream was reset")          \
    X(UPSTREAM_CLOSED, "upstream_closed", 502, LOG_ERROR, "the backend closed without answering")  \
    X(UPSTREAM_TRUNCATED, "upstream_truncated", 502, LOG_ERROR,                                    \
      "the backend closed in the middle of its response")                                          \
    X(BAD_RESPONSE, "upstream_bad_response", 502, LOG_ERROR,                                       \
      "the backend's response is malformed")                                                       \
    X(RESPONSE_HEAD_TOO_LARGE, "upstream_head_too_large", 502, LOG_ERROR,                          \
      "the backend's response head is too large")                                                  \
    X(UPSTREAM_SEND_TIMEOUT, "upstream_send_timeout", 504, LOG_ERROR,                              \
      "the backend stopped reading the request")                                                   \
    X(UPSTREAM_READ_TIMEOUT, "upstream_read_timeout", 504, LOG_ERROR,                              \
      "the backend was silent for too long")

enum fault_code {
    FAULT_NONE,
#define X(code, name, status, level, cause) FAULT_##code,
    FAULTS(X)
#undef X
};

struct fault {
    enum fault_code code;
    const char *detail; /* a constant string, or NULL */
};

#define FAULT(code, detail) ((struct fault){FAULT_##code, (detail)})
#define NO_FAULT FAULT(NONE, NULL)

extern const struct fault_kind {
    const char *name, *cause;
    uint16_t status;
    enum log_level level;
} fault_kinds[];

/* The detail for a negative errno, or for 0. */
static inline const char *errno_detail(int error)
{
    return error ? strerror(-error) : NULL;
}
