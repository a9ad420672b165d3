/* Keeps the load away from brokers that others depend on. */
#pragma once

#include <netinet/in.h>

/*
 * NULL for an address on loopback, or on the link of a TAP device in a network namespace that has
 * no other kind of device up. Else why it is refused. Nothing is sent to find out.
 */
const char *fence_objection(struct in_addr target);
