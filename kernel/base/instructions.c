#include "kernel/base/instructions.h"

#include <ring_core_generated/prefix_symbols.h>

#include "cfgformat/text.h"

unsigned instructions_in_use;

/* ring's P-256 reads these two. */
uint32_t adx_bmi2_available;
uint32_t avx2_available;

#if defined(__x86_64__)

#include <cpuid.h>

enum {
    LEAF_FEATURES = 1,
    LEAF_MORE_FEATURES = 7,
    XCR0_SSE_AND_AVX = 6
};

static bool has_all(uint32_t bits, uint32_t wanted)
{
    return (bits & wanted) == wanted;
}

/* Intel's manual, volume 1, 14.3: the upper halves of the vectors must have been switched on. */
static bool may_use_avx(uint32_t features)
{
    if (!has_all(features, bit_OSXSAVE | bit_AVX)) {
        return false;
    }
    uint32_t enabled;
    __asm__ volatile("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
    return has_all(enabled, XCR0_SSE_AND_AVX);
}

unsigned instructions_present(void)
{
    unsigned unused;
    unsigned features = 0;
    unsigned more = 0;
    __get_cpuid(LEAF_FEATURES, &unused, &unused, &features, &unused);
    __get_cpuid_count(LEAF_MORE_FEATURES, 0, &unused, &more, &unused, &unused);

    bool has_shuffles = has_all(features, bit_SSSE3 | bit_SSE4_1);
    return INSTRUCTIONS_BASELINE |
           (has_shuffles && has_all(features, bit_AES | bit_PCLMUL) ? INSTRUCTIONS_AES : 0) |
           (has_shuffles && has_all(more, bit_SHA) ? INSTRUCTIONS_SHA256 : 0) |
           (has_all(features, bit_SSE4_2) ? INSTRUCTIONS_CRC32C : 0) |
           (has_all(more, bit_ADX | bit_BMI | bit_BMI2) ? INSTRUCTIONS_ADX : 0) |
           (may_use_avx(features) && has_all(more, bit_AVX2) ? INSTRUCTIONS_AVX2 : 0);
}

#elif defined(__aarch64__)

/* The fields of ID_AA64ISAR0_EL1, which Linux also lets a program read. */
enum {
    FIELD_AES = 4,
    FIELD_SHA2 = 12,
    FIELD_CRC32 = 16,
    FIELD_MASK = 15,
    AES_WITH_PMULL = 2
};

unsigned instructions_present(void)
{
    uint64_t fields;
    __asm__ volatile("mrs %0, id_aa64isar0_el1" : "=r"(fields));
    return INSTRUCTIONS_BASELINE |
           ((fields >> FIELD_AES & FIELD_MASK) >= AES_WITH_PMULL ? INSTRUCTIONS_AES : 0) |
           ((fields >> FIELD_SHA2 & FIELD_MASK) > 0 ? INSTRUCTIONS_SHA256 : 0) |
           ((fields >> FIELD_CRC32 & FIELD_MASK) > 0 ? INSTRUCTIONS_CRC32C : 0);
}

#else

unsigned instructions_present(void)
{
    return 0;
}

#endif

void instructions_use(unsigned set)
{
    instructions_in_use = set;
    adx_bmi2_available = instructions_include(INSTRUCTIONS_ADX);
    avx2_available = instructions_include(INSTRUCTIONS_AVX2);
}

#if __STDC_HOSTED__ && INSTRUCTIONS_ARE_KNOWN
__attribute__((constructor)) static void use_all_present(void)
{
    instructions_use(instructions_present());
}
#endif

void instructions_write_names(struct writer *out, unsigned set)
{
    static const struct {
        enum instructions instructions;
        char name[8];
    } names[] = {
        {INSTRUCTIONS_AES, "AES"},        {INSTRUCTIONS_SHA256, "SHA-256"},
        {INSTRUCTIONS_CRC32C, "CRC-32C"}, {INSTRUCTIONS_ADX, "ADX"},
        {INSTRUCTIONS_AVX2, "AVX2"},
    };
    size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (set & names[i].instructions) {
            write_format(out, "%s%s", out->size > start ? ", " : "", names[i].name);
        }
    }
    write_string(out, out->size > start ? "" : "no special instructions");
}
