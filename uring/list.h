/* An intrusive, circular list. A zeroed node is on no list. */
#pragma once

#include "uring/base.h"

struct list {
    struct list *next, *prev;
};

/* The body may remove the node it is given, but no other. */
#define list_for_each(node, head)                                                      \
    for (struct list * (node) = (head)->next, *after = (node)->next; (node) != (head); \
         (node) = after, after = (node)->next)

static inline void list_init(struct list *head)
{
    head->next = head->prev = head;
}

static inline bool list_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool list_linked(const struct list *node)
{
    return node->next != NULL;
}

static inline void list_append(struct list *head, struct list *node)
{
    node->prev = head->prev;
    node->next = head;
    head->prev->next = node;
    head->prev = node;
}

static inline void list_remove(struct list *node)
{
    if (!list_linked(node))
        return;
    node->prev->next = node->next;
    node->next->prev = node->prev;
    node->next = NULL;
}

/* Removes and returns the first node, or NULL. */
static inline struct list *list_shift(struct list *head)
{
    struct list *first = head->next;

    if (first == head)
        return NULL;
    head->next = first->next;
    first->next->prev = head;
    first->next = NULL;
    return first;
}
