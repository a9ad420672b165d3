/* The CRC of IEEE 802.3, which GPT and PNG use. `so_far` is 0, or the CRC of what came before. */
#pragma once

#include "cfgformat/bytes.h"

uint32_t crc32_ieee(uint32_t so_far, struct bytes data);
