/* RFC 1071. Over a packet with its checksum in place, the result is 0 if the packet is intact. */
#pragma once

#include "cfgformat/bytes.h"

uint16_t checksum_of(struct bytes data);

/* With the pseudo-header of TCP and UDP in front. */
uint16_t checksum_of_transport(uint32_t source, uint32_t destination, uint8_t protocol,
                               struct bytes packet);

/* Not inverted: what a device expects in the field if it is to add the rest. */
uint16_t checksum_pseudo_header_sum(uint32_t source, uint32_t destination, uint8_t protocol,
                                    size_t size);
