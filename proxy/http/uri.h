/* Authorities and paths, by RFC 3986. */
#pragma once

#include "proxy/common/bytes.h"

/* HOST[:PORT], with no user and only such bytes as host names have. */
bool authority_valid(struct bytes authority);

/* Writes a valid authority's host in lower case, with no port and no trailing dot. */
char *put_host(char *to, struct bytes authority);

/* True if the path has no escape, no dot segment and no empty segment: all readings agree. */
bool path_is_plain(struct bytes path);

/*
 * Each of these takes a path that starts with a slash, and writes one that is no longer. `to` may
 * be the path's own memory.
 */
char *put_path_without_dots(char *to, struct bytes path);
char *put_path_merging_slashes(char *to, struct bytes path);
char *put_path_decoding_slashes(char *to, struct bytes path);

/* Leaves %2F and %25, so that the segments stay as they were. Returns NULL for a bad escape. */
char *put_path_decoded(char *to, struct bytes path);

/* Finds the first NAME=VALUE among parts with that separator, as in a query or a Cookie field. */
bool find_parameter(struct bytes parts, char separator, struct bytes name, struct bytes *value);

/* Compares a query's value, as a form would encode it, with plain text. */
bool query_value_equals(struct bytes encoded, struct bytes text);
