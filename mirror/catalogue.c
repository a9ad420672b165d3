#include "mirror/catalogue.h"

#include "mirror/disk.h"
#include "urmqtt-config/lib/json.h"
#include "urmqtt-config/lib/version.h"

#define SPARE DISK_PRIVATE "/spare"

bool catalogue_admits(struct bytes tag)
{
    return release_tag_is_valid(tag) && !bytes_equal(tag, BYTES(CATALOGUE_FILE));
}

/* Tags such as v1.0 and 1.0 are level, and still need one order. */
static bool is_newer(const struct copy *a, const struct copy *b)
{
    int order = version_compare(bytes_of_string(a->tag), bytes_of_string(b->tag));
    return (order != 0 ? order : strcmp(a->tag, b->tag)) > 0;
}

struct copy *catalogue_entry(struct catalogue *catalogue, struct bytes tag, struct writer *why)
{
    for (size_t i = 0; i < catalogue->count; i++) {
        if (bytes_equal(bytes_of_string(catalogue->copies[i].tag), tag)) {
            return &catalogue->copies[i];
        }
    }
    if (catalogue->count == CATALOGUE_MAX_COUNT) {
        write_format(why, "a mirror takes at most %d releases", CATALOGUE_MAX_COUNT);
        return NULL;
    }
    struct copy *copy = &catalogue->copies[catalogue->count];
    bytes_copy(copy->tag, tag);
    size_t place = catalogue->count++;
    for (; place > 0 && is_newer(copy, catalogue->newest_first[place - 1]); place--) {
        catalogue->newest_first[place] = catalogue->newest_first[place - 1];
    }
    catalogue->newest_first[place] = copy;
    return copy;
}

static void write_release(struct json *json, const struct copy *copy)
{
    json_begin_object(json);
    json_string(json_key(json, "tag"), copy->tag);
    json_bool(json_key(json, "prerelease"), copy->publication.is_prerelease);
    if (copy->publication.has_date) {
        json_time(json_key(json, "date"), copy->publication.date);
    } else {
        json_null(json_key(json, "date"));
    }
    json_string(json_key(json, "template"), copy->files[copy->template_index].name);
    json_begin_array(json_key(json, "files"));
    for (size_t i = 0; i < copy->file_count; i++) {
        const struct copy_file *file = &copy->files[i];
        json_begin_object(json);
        json_string(json_key(json, "name"), file->name);
        json_string(json_key(json, "path"), path_of("%s/%s", copy->tag, file->name).text);
        json_number(json_key(json, "size"), file->size);
        json_hex(json_key(json, "sha256"), BYTES_OF(file->digest.bytes));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_catalogue(struct writer *out, const struct catalogue *catalogue)
{
    struct json json = json_of(out);
    json_begin_object(&json);
    json_number(json_key(&json, "format"), CATALOGUE_FORMAT);
    json_begin_array(json_key(&json, "releases"));
    for (size_t i = 0; i < catalogue->count; i++) {
        if (catalogue->newest_first[i]->state == COPY_GOOD) {
            write_release(&json, catalogue->newest_first[i]);
        }
    }
    json_end_array(&json);
    json_end_object(&json);
}

bool catalogue_publish(const struct catalogue *catalogue, struct buffer scratch, struct writer *why)
{
    struct writer out = writer_of(scratch);
    write_catalogue(&out, catalogue);
    if (out.size > scratch.size / 2) {
        return refuse(why, "it would have over %zu bytes", scratch.size / 2);
    }
    struct bytes wanted = writer_bytes(&out);
    struct bytes present;
    struct writer unheard = writer_counting();
    struct buffer room = {scratch.data + wanted.size, wanted.size};
    bool is_right =
        disk_read(CATALOGUE_FILE, room, &present, &unheard) && bytes_equal(present, wanted);
    if (!is_right && !(disk_write(SPARE, wanted, why) && disk_rename(SPARE, CATALOGUE_FILE, why))) {
        return false;
    }
    /* The spare holds the blocks for the next list: rot must come off it on a full disk too. */
    if (!disk_has(SPARE)) {
        disk_write(SPARE, wanted, &unheard);
    }
    return true;
}
