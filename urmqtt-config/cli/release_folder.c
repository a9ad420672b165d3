#include "urmqtt-config/cli/release_folder.h"

#include "urmqtt-config/cli/ed25519_keys.h"
#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/lib/minisign.h"
#include "urmqtt-config/lib/provenance.h"

const char *release_path(struct call *call, const char *folder, struct bytes name)
{
    return path_join(call, folder, call_format(call, "%.*s", BYTES_ARG(name)));
}

bool release_folder_open(struct call *call, const char *path, const struct verifying_key *key,
                         struct bytes tag, struct release_folder *out)
{
    *out = (struct release_folder){.path = path, .key = *key};
    struct release *release = &out->release;
    const char *signature_path = path_join(call, path, RELEASE_SIGNATURE);
    struct writer why = REASON_ROOM;
    if (!file_read(call, path_join(call, path, RELEASE_CHECKSUMS), CHECKSUMS_MAX_FILE_SIZE,
                   &out->checksums) ||
        !file_read(call, signature_path, MINISIGN_MAX_SIGNATURE_FILE_SIZE, &out->signature)) {
        return false;
    }
    if (!release_open(out->checksums, out->signature, key, tag, release, &why)) {
        return diagnose_reason(call->diagnostics, location_of_file(signature_path), &why);
    }
    const char *template_path =
        release_path(call, path, release->checksums.items[release->template_index].name);
    struct bytes template;
    return file_read(call, template_path, RELEASE_MAX_FILE_SIZE, &template) &&
           (release_check_template(release, template, &out->template, &why) ||
            diagnose_reason(call->diagnostics, location_of_file(template_path), &why));
}

static void print_json(const struct release_folder *folder, struct writer *out)
{
    const struct release *release = &folder->release;
    const struct manifest *manifest = &folder->template.manifest;
    struct json json = json_of(out);
    json_begin_object(&json);
    json_text(json_key(&json, "tag"), release->tag);
    json_text(json_key(&json, "version"), manifest->release);
    json_text(json_key(&json, "trusted_comment"), release->trusted_comment);
    json_hex(json_key(&json, "key"), BYTES_OF(folder->key.bytes));
    json_key(&json, "pinned_signer");
    if (manifest->pinned_signer.size > 0) {
        json_hex(&json, manifest->pinned_signer);
    } else {
        json_null(&json);
    }
    json_text(json_key(&json, "template"), release->checksums.items[release->template_index].name);
    json_begin_array(json_key(&json, "files"));
    for (size_t i = 0; i < release->checksums.count; i++) {
        json_begin_object(&json);
        json_text(json_key(&json, "name"), release->checksums.items[i].name);
        json_hex(json_key(&json, "sha256"), BYTES_OF(release->checksums.items[i].digest.bytes));
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

void release_folder_print(struct call *call, const struct release_folder *folder,
                          const char *verdict)
{
    if (option_given(call, "json")) {
        print_json(folder, call->out);
        return;
    }
    for (size_t i = 0; i < folder->release.checksums.count; i++) {
        checksums_write_line(call->out, &folder->release.checksums.items[i]);
    }
    write_format(call->out, "release %.*s: %s by ", BYTES_ARG(folder->release.tag), verdict);
    minisign_write_public_key_line(call->out, &folder->key);
    write_u8(call->out, '\n');
}

bool release_folder_prove(struct call *call, const char *folder, const char *key,
                          const char *image_path, struct bytes image, struct release_folder *out)
{
    struct verifying_key release_key;
    if (!verifying_key_load(call, key, &release_key) ||
        !release_folder_open(call, folder, &release_key, (struct bytes){0}, out)) {
        return false;
    }
    struct writer why = REASON_ROOM;
    write_format(&why, "release %.*s: ", BYTES_ARG(out->release.tag));
    return provenance_check(image, &out->template, call->arena, &why) ||
           diagnose_reason(call->diagnostics, location_of_file(image_path), &why);
}
