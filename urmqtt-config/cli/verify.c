#include "urmqtt-config/lib/verify.h"

#include "urmqtt-config/cli/ed25519_keys.h"
#include "urmqtt-config/cli/release_folder.h"
#include "urmqtt-config/cli/sources.h"

static bool verify_image(struct call *call, struct configuration *configuration, struct bytes *tag)
{
    struct workshop workshop = workshop_of(call);
    const char *path = call->operands.items[0];
    const char *pubkey = option_value(call, "pubkey");
    const char *release = option_value(call, "release");
    struct verifying_key key;
    struct source source;
    if ((pubkey != NULL && !verifying_key_load(call, pubkey, &key)) ||
        !source_open_packed(call, path, &source)) {
        return false;
    }
    struct release_folder folder = {0};
    bool proven =
        release == NULL || release_folder_prove(call, release, option_value(call, "release-key"),
                                                path, source.content, &folder);
    *tag = folder.template.file.size > 0 ? folder.release.tag : BYTES("");
    struct bytes signer = pubkey != NULL ? BYTES_OF(key.bytes) : BYTES("");
    return source_read(&workshop, &source, configuration) &&
           verify_configuration(&workshop, source.name, configuration, signer) && proven;
}

static enum exit_status verify(struct call *call)
{
    if (option_given(call, "release") != option_given(call, "release-key")) {
        return usage_error(call, "--release and --release-key go together; give both");
    }
    struct configuration configuration;
    struct bytes tag = {0};
    bool sound = verify_image(call, &configuration, &tag);
    verdict_print(call, sound ? &configuration : NULL, tag);
    if (sound && !option_given(call, "json")) {
        write_format(call->out, "ok: it is intact%s and would serve\n",
                     option_given(call, "pubkey") ? ", is signed by that key," : "");
    }
    return exit_status_of(sound);
}

COMMAND(verify) = {
    .name = "verify",
    .group = GROUP_INSPECT,
    .summary = "check that an image is intact, would serve, and who made it",
    .description =
        "Checks every digest in the image, decodes the configuration as the kernel does, and "
        "judges its certificates by today's date. That finds damage, but not forgery.\n"
        "With --release it proves that the image is that signed template plus its own "
        "configuration, and nothing else. With --pubkey it proves who signed the configuration.",
    .operands = {{"IMAGE", "an image, an installed disk or a blob"}},
    .options = {{"pubkey", "KEY", "who must have signed the configuration: " PUBLIC_KEY_FORMS},
                {"release", "DIR", "the folder of the release that the image must come from"},
                {"release-key", "KEY", "who must have signed that release"},
                JSON_OPTION},
    .examples = {{"verify broker.iso", "Is it sound?"},
                 {"verify broker.iso --pubkey ops.pub --release v0.1.0 --release-key urmqtt.pub",
                  "Account for every byte."}},
    .run = verify,
};
