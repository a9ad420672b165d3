#include "kernel/access/access.h"
#include "kernel/tls/identity.h"
#include "urmqtt-config/cli/ed25519_keys.h"
#include "urmqtt-config/cli/push.h"
#include "urmqtt-config/cli/release_folder.h"
#include "urmqtt-config/cli/sources.h"
#include "urmqtt-config/lib/minisign.h"
#include "urmqtt-config/lib/verify.h"
#include "urmqtt-config/lib/version.h"

enum {
    MIN_PACKET_SIZE = 1024 /* for a signed command with a sector of an image */
};

static struct bytes proof_of(struct call *call, const struct release_folder *folder)
{
    uint8_t signature[BLOB_SIGNATURE_SIZE];
    struct release_proof proof = {
        .is_prehashed = minisign_extract(folder->signature, signature),
        .signature = BYTES_OF(signature),
        .menu_choice = image_part(&folder->template, IMAGE_MENU_CHOICE),
        .checksums = folder->checksums,
    };
    struct writer out = writer_counting();
    release_proof_write(&out, &proof);
    out = writer_of((struct buffer){call_allocate(call, out.size), out.size});
    release_proof_write(&out, &proof);
    return writer_bytes(&out);
}

bool push_check_source(struct push *push, const char *path)
{
    struct call *call = push->call;
    struct workshop workshop = workshop_of(call);
    const char *release = option_value(call, "release");
    struct source source;
    struct release_folder folder;
    if (!source_open_packed(call, path, &source) ||
        (release != NULL && !release_folder_prove(call, release, option_value(call, "release-key"),
                                                  path, source.content, &folder)) ||
        !source_read(&workshop, &source, &push->next)) {
        return false;
    }
    if (release != NULL) {
        push->proof = proof_of(call, &folder);
    }
    if (push->next.blob.config.tls_key.size == 0) {
        return diagnose_error(call->diagnostics, location_of_file(path),
                              "it has no tls.key; push a configuration that has one");
    }
    return verify_configuration(&workshop, source.name, &push->next, BYTES(""));
}

/* As the broker would decide it. */
static bool leaves_us_in_control(const struct push *push, struct writer *why)
{
    const struct config *config = &push->next.blob.config;
    struct tls_admission admission;
    if (config->control_service_ids.count == 0) {
        return refuse(why, "it switches the control channel off");
    }
    if (!bytes_equal(config->control_public_key, BYTES_OF(push->line.key->verifying.bytes))) {
        return refuse(why, "control.public_key is not the key of --sign");
    }
    if (config->limits_max_packet_size < MIN_PACKET_SIZE) {
        return refuse(why, "a push takes a limits.max_packet_size of %d or more", MIN_PACKET_SIZE);
    }
    if (tls_admit(config, NULL, remote_own_chain(push->line.remote), push->call->now, &admission,
                  why) != ALERT_NONE) {
        return false;
    }
    struct subject who = {.names.identity = {admission.identity.text, admission.identity.size},
                          .proof =
                              admission.path.is_bootstrap ? PROOF_BOOTSTRAP : PROOF_CERTIFICATE};
    who.roles = access_roles(config, who.names.identity, who.proof);
    const struct config_key *key =
        who.roles & ROLE_CONTROL ? access_bars(config, &who) : CONFIG_KEY(control_service_ids);
    if (key == NULL) {
        key = access_bars_publishing(config, &who, BYTES(TOPIC_CONTROL));
    }
    return key == NULL ||
           refuse(why, "%s leaves %.*s out", key->name, BYTES_ARG(who.names.identity));
}

bool push_check_prudence(struct push *push, bool is_new_release)
{
    struct diagnostics *diagnostics = push->call->diagnostics;
    bool is_error = !option_given(push->call, "force");
    const char *remedy = is_error ? "; give --force if that is meant" : "";
    size_t errors = diagnostics->errors;
    struct writer why = REASON_ROOM;
    if (!leaves_us_in_control(push, &why)) {
        diagnose(diagnostics, is_error, NOWHERE, "this would lock you out: %.*s%s",
                 BYTES_ARG(writer_bytes(&why)), remedy);
    }
    struct bytes running = push->running.description.release;
    struct bytes next = push->next.image.manifest.release;
    if (is_new_release && version_compare(next, running) < 0) {
        diagnose(diagnostics, is_error, NOWHERE, "release %.*s is older than the broker's %.*s%s",
                 BYTES_ARG(next), BYTES_ARG(running), remedy);
    }
    return diagnostics->errors == errors;
}
