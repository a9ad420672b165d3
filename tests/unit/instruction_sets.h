/* Each choice of code that some processor makes, as far as this one can run it. */
#pragma once

#include "kernel/base/instructions.h"

static const unsigned instruction_sets[] = {
    0,
    INSTRUCTIONS_BASELINE,
    ~(unsigned)(INSTRUCTIONS_SHA256 | INSTRUCTIONS_ADX), /* as Haswell */
    ~0U,
};

static inline bool use_instruction_set(size_t index)
{
    bool exists = index < COUNT_OF(instruction_sets);
    instructions_use(instructions_present() & (exists ? instruction_sets[index] : ~0U));
    return exists;
}

/* Afterwards all are in use again. */
#define INSTRUCTION_SETS_FOR_EACH(set) for (size_t set = 0; use_instruction_set(set); (set)++)
