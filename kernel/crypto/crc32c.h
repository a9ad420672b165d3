/* CRC-32C, as in RFC 3720, B.4. To go on from earlier data, pass its result; else 0. */
#pragma once

#include "cfgformat/bytes.h"

uint32_t crc32c(uint32_t so_far, struct bytes data);
