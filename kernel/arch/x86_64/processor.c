#include "kernel/arch/processor.h"

#include "cfgformat/text.h"
#include "kernel/arch/x86_64/cpu.h"

#define FEATURE_HYPERVISOR 0x80000000
#define CPUID_HYPERVISOR 0x40000000
#define CPUID_LAST_EXTENDED 0x80000000
#define CPUID_FIRST_OF_BRAND 0x80000002
#define CPUID_LAST_OF_BRAND 0x80000004

/* Unlike cpu_identify(), for the leaves beyond the basic ones. */
static struct cpuid ask(uint32_t leaf)
{
    struct cpuid out;
    __asm__ volatile("cpuid"
                     : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
                     : "a"(leaf), "c"(0));
    return out;
}

/* Up to the first NUL, and without the spaces that pad it. */
static struct bytes trimmed(struct bytes text)
{
    struct reader in = reader_of(bytes_head(text, bytes_find(text, '\0')));
    while (read_if(&in, BYTES(" "))) {
    }
    while (in.rest.size > 0 && bytes_equal(bytes_after(in.rest, in.rest.size - 1), BYTES(" "))) {
        in.rest.size--;
    }
    return in.rest;
}

void processor_identify(struct processor_identity *out)
{
    out->architecture = "x86_64";
    if (ask(CPUID_LAST_EXTENDED).eax >= CPUID_LAST_OF_BRAND) {
        const struct cpuid brand[] = {ask(CPUID_FIRST_OF_BRAND), ask(CPUID_FIRST_OF_BRAND + 1),
                                      ask(CPUID_LAST_OF_BRAND)};
        write_bytes(&out->model, trimmed(BYTES_OF(brand)));
    }
    if (cpu_identify(CPUID_FEATURES).ecx & FEATURE_HYPERVISOR) {
        struct cpuid leaf = ask(CPUID_HYPERVISOR);
        struct bytes signature =
            trimmed(bytes_after(bytes_at(&leaf, sizeof leaf), sizeof leaf.eax));
        out->is_emulated = bytes_equal(signature, BYTES("TCGTCGTCGTCG"));
        bool is_kvm = bytes_equal(signature, BYTES("KVMKVMKVM"));
        write_bytes(&out->hypervisor, out->is_emulated ? BYTES("QEMU TCG")
                                      : is_kvm         ? BYTES("KVM")
                                                       : signature);
    }
}
