/* Pipes, through which splice moves bytes without copying them. Private to uring/. */
#pragma once

#include "uring/buffer.h"

/* Returns an empty pipe with one hold, or NULL if none can be had and the caller must copy. */
struct buffer *pipe_new(void);

void pipe_recycle(struct buffer *pipe);
void pipes_close(void);
