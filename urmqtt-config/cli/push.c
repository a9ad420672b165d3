#include "urmqtt-config/cli/push.h"

#include "cfgformat/redaction.h"
#include "urmqtt-config/lib/diff.h"

enum way {
    WAY_NONE, /* it is in force already */
    WAY_LIVE,
    WAY_REBOOT,
    WAY_RELEASE
};

static const char *const way_names[] = {"none", "live", "reboot", "release"};

static bool learn_what_runs(struct push *push)
{
    struct running *running = &push->running;
    struct blob *blob = &running->configuration.blob;
    struct writer why = REASON_ROOM;
    if (!push_ask_description(push, &running->description)) {
        return false;
    }
    if (!blob_decode(running->description.blob, push->call->arena, blob, &why)) {
        return diagnose_error(push->call->diagnostics, NOWHERE, "the broker's configuration: %.*s",
                              BYTES_ARG(writer_bytes(&why)));
    }
    bytes_copy(blob->fingerprint.bytes, running->description.fingerprint);
    blob->signer = running->description.signer;
    running->configuration.kind = SOURCE_IMAGE;
    running->configuration.image.manifest.release = running->description.release;
    return true;
}

/* Without slots the broker cannot see its own image, and knows only its version. */
static bool is_another_release(const struct push *push)
{
    const struct push_description *running = &push->running.description;
    const struct image *image = &push->next.image;
    return push->next.kind == SOURCE_IMAGE &&
           (running->flags & PUSH_HAS_SLOTS
                ? !bytes_equal(image_part(image, IMAGE_SEAL), running->seal)
                : !bytes_equal(image->manifest.release, running->release));
}

static bool takes_reboot(const struct push *push, const struct config_key *key)
{
    return config_takes_reboot(key, &push->running.configuration.blob.config,
                               &push->next.blob.config);
}

/* As in "name, network.address". */
static struct bytes keys_that_take_reboot(const struct push *push)
{
    struct writer names = writer_of((struct buffer){call_allocate(push->call, 4096), 4096});
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        if (takes_reboot(push, key)) {
            write_format(&names, "%s%s", names.size > 0 ? ", " : "", key->name);
        }
    }
    return writer_bytes(&names);
}

static enum way way_of(const struct push *push)
{
    if (is_another_release(push)) {
        return WAY_RELEASE;
    }
    if (diff_is_empty(&push->running.configuration, &push->next)) {
        return WAY_NONE;
    }
    return keys_that_take_reboot(push).size > 0 ? WAY_REBOOT : WAY_LIVE;
}

static struct configuration redacted(struct call *call, struct configuration configuration)
{
    size_t size = redaction_arena_size(&configuration.blob.config);
    struct arena arena = arena_of((struct buffer){call_allocate(call, size), size});
    redact(&configuration.blob.config, &arena);
    return configuration;
}

static void print_difference(const struct push *push, enum way way)
{
    struct writer *out = push->call->out;
    struct configuration next = redacted(push->call, push->next);
    struct bytes keys = keys_that_take_reboot(push);
    diff_text(out, &push->running.configuration, &next);
    if (way == WAY_RELEASE) {
        write_string(out, "# another build of the kernel, which takes a reboot\n");
    } else if (way == WAY_REBOOT) {
        write_format(out, "# these take a reboot: %.*s\n", BYTES_ARG(keys));
    } else if (way == WAY_NONE) {
        write_string(out, "# no difference\n");
    }
}

static bool may_reboot(const struct push *push, enum way way)
{
    struct call *call = push->call;
    struct bytes keys = keys_that_take_reboot(push);
    struct writer why = REASON_ROOM;
    if (!(push->running.description.flags & PUSH_HAS_SLOTS)) {
        return diagnose_error(
            call->diagnostics, NOWHERE,
            "%.*s takes a reboot, and the broker did not boot from a disk that keeps its "
            "data; give the machine the new image instead",
            BYTES_ARG(way == WAY_RELEASE ? BYTES("another release") : keys));
    }
    if (way == WAY_RELEASE && push->proof.size == 0) {
        return diagnose_error(
            call->diagnostics, NOWHERE,
            "the image is of another release than the broker runs; prove it with "
            "--release and --release-key, or push its configuration alone as a .blob");
    }
    if (way == WAY_REBOOT && !option_given(call, "reboot")) {
        return diagnose_error(
            call->diagnostics, NOWHERE,
            "nothing was changed, as a change of %.*s takes a reboot; give --reboot",
            BYTES_ARG(keys));
    }
    return push_suits_trial(&push->next.blob.config, &why) ||
           diagnose_reason(call->diagnostics, NOWHERE, &why);
}

static bool carry_out(struct push *push, enum way way, struct control_result *result)
{
    struct call *call = push->call;
    if (way == WAY_NONE) {
        return true;
    }
    if ((way != WAY_LIVE && !may_reboot(push, way)) ||
        !push_check_prudence(push, way == WAY_RELEASE) || !call_flush(call)) {
        return false;
    }
    if (way == WAY_LIVE) {
        return push_live(push, result);
    }
    return (way == WAY_RELEASE ? push_image_for_trial(push) : push_configuration_for_trial(push)) &&
           (option_given(call, "no-confirm") || push_see_trial_through(push));
}

static void print_json(const struct push *push, enum way way, const struct control_result *result,
                       const struct digest *in_force)
{
    struct json json = json_of(push->call->out);
    struct configuration next = redacted(push->call, push->next);
    json_begin_object(&json);
    json_hex(json_key(&json, "fingerprint"), BYTES_OF(in_force->bytes));
    json_string(json_key(&json, "way"), way_names[way]);
    json_bool(json_key(&json, "on_disk"), push->running.description.flags & PUSH_HAS_DISK);
    json_number(json_key(&json, "disconnected"), result->disconnected);
    json_begin_array(json_key(&json, "take_reboot"));
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        if (takes_reboot(push, key)) {
            json_string(&json, key->name);
        }
    }
    json_end_array(&json);
    diff_json(json_key(&json, "difference"), &push->running.configuration, &next);
    json_end_object(&json);
}

static void print_outcome(const struct push *push, enum way way,
                          const struct control_result *result)
{
    struct call *call = push->call;
    bool is_dry = option_given(call, "dry-run");
    const struct digest *in_force =
        is_dry ? &push->running.configuration.blob.fingerprint : &push->next.blob.fingerprint;
    if (!is_dry && way == WAY_LIVE && !result->is_on_disk) {
        diagnose_warning(
            call->diagnostics, NOWHERE,
            "the broker runs live, without a disk, so this change ends at its next boot");
    }
    if (option_given(call, "json")) {
        print_json(push, way, result, in_force);
        return;
    }
    if (is_dry) {
        write_string(call->out, "a dry run: nothing was changed\n");
    } else if (way == WAY_LIVE) {
        write_format(call->out, "in force; %u client%s disconnected\n", result->disconnected,
                     result->disconnected == 1 ? "" : "s");
    } else if (way != WAY_NONE) {
        write_string(call->out,
                     option_given(call, "no-confirm")
                         ? "the broker restarts on trial; keep it with `control confirm`\n"
                         : "booted and confirmed\n");
    }
    write_string(call->out, "fingerprint ");
    write_hex(call->out, BYTES_OF(in_force->bytes));
    write_u8(call->out, '\n');
}

static bool push_over_line(struct push *push)
{
    if (!learn_what_runs(push)) {
        return false;
    }
    enum way way = way_of(push);
    struct control_result result = {0};
    bool is_dry = option_given(push->call, "dry-run");
    if (!option_given(push->call, "json")) {
        print_difference(push, way);
    }
    if (!is_dry && (push->running.description.flags & PUSH_IS_TRIAL)) {
        return diagnose_error(
            push->call->diagnostics, NOWHERE,
            "the broker runs on trial; `control confirm` or `control rollback` first");
    }
    if (!is_dry && !carry_out(push, way, &result)) {
        return false;
    }
    print_outcome(push, way, &result);
    return true;
}

static enum exit_status run_push(struct call *call)
{
    if (option_given(call, "release") != option_given(call, "release-key")) {
        return usage_error(call, "--release and --release-key go together; give both");
    }
    if (!option_number(call, "new-port", 1, UINT16_MAX, &(uint64_t){0})) {
        return EXIT_USAGE;
    }
    struct push *push = call_allocate(call, sizeof *push);
    push->call = call;
    enum exit_status status = push_check_source(push, call->operands.items[0])
                                  ? control_line_open(call, &push->line)
                                  : EXIT_FAILED;
    if (status == EXIT_DONE) {
        status = exit_status_of(push_over_line(push));
        control_line_close(&push->line);
    }
    return status;
}

COMMAND(push) = {
    .name = "push",
    .group = GROUP_OPERATE,
    .summary = "give a running broker a new configuration or release",
    .description =
        "Prints what would change. Certificates, keys, accounts, rights and limits then change "
        "while "
        "the broker runs, and only clients that the new rules exclude are disconnected.\n"
        "Other keys, and another release, take a reboot. The broker starts the new image once, on "
        "trial; this command finds it again and confirms it. Unconfirmed, the broker returns to "
        "the image before.\n"
        "For a broker whose certificate has expired, or that waits for its first push, give --pin.",
    .operands = {{"IMAGE", "an image, or a blob for the configuration alone"}},
    .options = {CONTROL_OPTIONS,
                {"dry-run", NULL, "stop at the difference"},
                {"reboot", NULL, "also change the keys that take one"},
                {"release", "DIR", "the folder of the release that the image comes from"},
                {"release-key", "KEY", "who must have signed that release"},
                {"force", NULL, "even if it locks you out, or the release is older"},
                {"new-host", "HOST", "where the broker will be after the reboot"},
                {"new-port", "PORT", "and its port then"},
                {"no-confirm", NULL, "leave it to `control confirm` to end the trial"},
                JSON_OPTION},
    .examples = {{"push broker.iso " CONTROL_EXAMPLE,
                  "Renew the certificate, with no client dropped."},
                 {"push broker.iso --release v0.2.0 --release-key urmqtt.pub " CONTROL_EXAMPLE,
                  "Upgrade."}},
    .run = run_push,
};
