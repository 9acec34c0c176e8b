#include "proxy/net/conn.h"

static void decode(struct conn *conn, const struct chunk *chunk)
{
    chain_append(&conn->input, chunk);
}

static void encode(struct conn *conn)
{
    chain_move(&conn->socket.output, &conn->output);
}

const struct transport plain_transport = {
    .scheme = "http",
    .splices = true,
    .decode = decode,
    .encode = encode,
};
