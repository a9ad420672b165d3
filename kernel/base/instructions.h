/*
 * Which of the processor's instructions the cryptography uses. It is one fact about the machine,
 * and so the one global that the layers above may read.
 *
 * A hosted program starts with all that it has. A bare one starts with none, which gives portable
 * C: the kernel calls instructions_use() before its self-test, and a sandbox never does.
 */
#pragma once

#include "cfgformat/writer.h"

#if defined(__x86_64__) || defined(__aarch64__)
#define INSTRUCTIONS_ARE_KNOWN 1
#else
#define INSTRUCTIONS_ARE_KNOWN 0
#endif

enum instructions {
    INSTRUCTIONS_BASELINE = 1 << 0, /* assembly that any processor of the architecture runs */
    INSTRUCTIONS_AES = 1 << 1,      /* with carry-less multiplication */
    INSTRUCTIONS_SHA256 = 1 << 2,
    INSTRUCTIONS_CRC32C = 1 << 3,
    INSTRUCTIONS_ADX = 1 << 4, /* with BMI1 and BMI2 */
    INSTRUCTIONS_AVX2 = 1 << 5,
};

/* Asks this core, which traps in a guest. All cores are taken to be alike. */
unsigned instructions_present(void);

/* Of those present. No other core may be using cryptography meanwhile. */
void instructions_use(unsigned set);

extern unsigned instructions_in_use;

/* Constant where there is no choice, so that WebAssembly links none of the assembly's callers. */
static inline bool instructions_include(enum instructions wanted)
{
    return INSTRUCTIONS_ARE_KNOWN && (instructions_in_use & wanted) != 0;
}

/* As in "AES, SHA-256, CRC-32C", or "no special instructions". */
void instructions_write_names(struct writer *out, unsigned set);
