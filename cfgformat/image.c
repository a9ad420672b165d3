#include "cfgformat/image.h"

#include <inttypes.h>
#include <sodium/crypto_shorthash_siphash24.h>

#include "cfgformat/text.h"

enum {
    MIN_MENU_CHOICE_SIZE = 256,
    MAX_MENU_CHOICE_SIZE = 2048,
    MAX_DIGEST_FILE_SIZE = 128,
};

const char *const image_paths[IMAGE_PART_COUNT] = {
    [IMAGE_SLOT] = "/urmqtt/config/slot",
    [IMAGE_SLOT_DIGEST] = "/urmqtt/config/digest",
    [IMAGE_MENU_CHOICE] = "/urmqtt/menu.env",
    [IMAGE_SEAL] = "/urmqtt/seal",
    [IMAGE_MANIFEST] = "/urmqtt/manifest.cbor",
    [IMAGE_SBOM] = "/urmqtt/sbom.json",
    [IMAGE_NOTICES] = "/urmqtt/notices.txt",
    [IMAGE_KERNEL_X86_64] = "/urmqtt/x86_64/kernel",
    [IMAGE_KERNEL_X86_64_DIGEST] = "/urmqtt/x86_64/digest",
    [IMAGE_KERNEL_AARCH64] = "/urmqtt/aarch64/kernel",
    [IMAGE_KERNEL_AARCH64_DIGEST] = "/urmqtt/aarch64/digest",
};

/* What GRUB loads, and checks first. */
static const struct module {
    enum image_part content;
    enum image_part digest;
} modules[] = {
    {IMAGE_KERNEL_X86_64, IMAGE_KERNEL_X86_64_DIGEST},
    {IMAGE_KERNEL_AARCH64, IMAGE_KERNEL_AARCH64_DIGEST},
    {IMAGE_SLOT, IMAGE_SLOT_DIGEST},
};

static size_t end_of(struct extent extent)
{
    return extent.offset + extent.size;
}

/* A line as sha256sum writes it. GRUB looks for the name in the digest file's own folder. */
static void write_digest_line(struct writer *out, enum image_part module, struct digest digest)
{
    struct bytes name = bytes_of_string(image_paths[module]);
    while (bytes_contain(name, '/')) {
        name = bytes_after(name, bytes_find(name, '/') + 1);
    }
    write_hex(out, BYTES_OF(digest.bytes));
    write_format(out, "  %.*s\n", BYTES_ARG(name));
}

void image_write_digest(struct writer *out, enum image_part module, struct bytes content)
{
    write_digest_line(out, module, digest_of(content));
}

void image_write_menu_choice(struct writer *out, const struct config *config, size_t size)
{
    struct config defaults;
    if (config == NULL) {
        config_set_defaults(&defaults);
        config = &defaults;
    }
    size_t end = out->size + size;
    write_format(out, "# GRUB Environment Block\ndefault=%s\ntimeout=%" PRIu64 "\n",
                 CONFIG_KEY(boot_entry)->choices[config->boot_entry], config->boot_menu_timeout_s);
    if (config->storage_mode == CONFIG_STORAGE_RAM) {
        write_string(out, "storage=ram\n");
    }
    if (config->storage_diagnostic) {
        write_string(out, "diagnostic=on\n");
    }
    write_repeated(out, '#', end - min_of(end, out->size));
}

static struct writer writer_of_part(const struct image *image, struct buffer file,
                                    enum image_part part)
{
    return writer_of(
        (struct buffer){file.data + image->parts[part].offset, image->parts[part].size});
}

void image_configure(const struct image *image, struct buffer file, const struct blob *blob)
{
    struct writer slot = writer_of_part(image, file, IMAGE_SLOT);
    struct writer digest = writer_of_part(image, file, IMAGE_SLOT_DIGEST);
    struct writer choice = writer_of_part(image, file, IMAGE_MENU_CHOICE);
    write_bytes(&slot, blob != NULL ? blob->whole : BYTES(""));
    write_repeated(&slot, 0, writer_room(&slot));
    image_write_digest(&digest, IMAGE_SLOT, writer_bytes(&slot));
    image_write_menu_choice(&choice, blob != NULL ? &blob->config : NULL, choice.capacity);
}

static bool has_fitting_size(enum image_part part, size_t size)
{
    struct writer line = writer_counting();
    switch (part) {
    case IMAGE_SLOT:
        return size > 0 && size <= IMAGE_MAX_SLOT_SIZE;
    case IMAGE_SLOT_DIGEST:
        write_digest_line(&line, IMAGE_SLOT, (struct digest){0});
        return size == line.size;
    case IMAGE_MENU_CHOICE:
        return size >= MIN_MENU_CHOICE_SIZE && size <= MAX_MENU_CHOICE_SIZE;
    case IMAGE_SEAL:
        return size == IMAGE_SEAL_SIZE;
    default:
        return size > 0;
    }
}

/* After this, writing one part can change neither another part nor where the parts are found. */
static bool check_layout(const struct image *image, size_t metadata_end, struct writer *why)
{
    for (enum image_part part = 0; part < IMAGE_PART_COUNT; part++) {
        struct extent extent = image->parts[part];
        if (!has_fitting_size(part, extent.size)) {
            return refuse(why, "the image is damaged: %s cannot have %zu bytes", image_paths[part],
                          extent.size);
        }
        const char *overlapped = extent.offset < metadata_end ? "the directories" : NULL;
        for (enum image_part other = 0; other < part; other++) {
            if (extent.offset < end_of(image->parts[other]) &&
                image->parts[other].offset < end_of(extent)) {
                overlapped = image_paths[other];
            }
        }
        if (overlapped != NULL) {
            return refuse(why, "the image is damaged: %s overlaps %s", image_paths[part],
                          overlapped);
        }
    }
    return true;
}

static bool find_part(struct iso9660 *iso, enum image_part part, struct image *image,
                      struct writer *why)
{
    struct writer unheard = writer_counting();
    if (iso9660_find(iso, image_paths[part], &image->parts[part], &unheard)) {
        return true;
    }
    write_string(why, "this ISO is damaged, or no urMQTT image: ");
    return iso9660_find(iso, image_paths[part], &image->parts[part], why);
}

bool image_open(struct bytes file, struct image *out, struct writer *why)
{
    struct iso9660 iso;
    if (!iso9660_open(file, &iso, why)) {
        return false;
    }
    *out = (struct image){.file = file, .volume_size = iso.volume.size};
    if (out->volume_size > IMAGE_MAX_SIZE) {
        return refuse(why, "this ISO is no urMQTT image: it is over %d MiB", IMAGE_MAX_SIZE >> 20);
    }
    /* The manifest goes first: a format that we do not know may have other parts. */
    bool found = find_part(&iso, IMAGE_MANIFEST, out, why) &&
                 manifest_decode(image_part(out, IMAGE_MANIFEST), &out->manifest, why);
    for (enum image_part part = 0; found && part < IMAGE_PART_COUNT; part++) {
        found = find_part(&iso, part, out, why);
    }
    return found && check_layout(out, iso.metadata_end, why);
}

struct bytes image_part(const struct image *image, enum image_part part)
{
    return bytes_at(image->file.data + image->parts[part].offset, image->parts[part].size);
}

bool image_find_slot(struct bytes file, struct bytes *slot, struct writer *why)
{
    if (blob_has_magic(file)) {
        *slot = file;
        return true;
    }
    if (!iso9660_has_magic(file)) {
        return refuse(why, "this is neither an urMQTT image nor a configuration blob");
    }
    struct image image;
    if (!image_open(file, &image, why)) {
        return false;
    }
    *slot = image_part(&image, IMAGE_SLOT);
    return true;
}

/* The first part from `offset` on that the seal leaves out; or else the volume's end. */
static struct extent next_unsealed(const struct image *image, size_t offset)
{
    struct extent next = {image->volume_size, 0};
    for (enum image_part part = 0; part <= IMAGE_SEAL; part++) {
        if (image->parts[part].offset >= offset && image->parts[part].offset < next.offset) {
            next = image->parts[part];
        }
    }
    return next;
}

/* Every pack pays for this. SipHash covers the template in less time than SHA-256 its kernel. */
void image_compute_seal(const struct image *image, uint8_t seal[IMAGE_SEAL_SIZE])
{
    uint8_t key[crypto_shorthash_siphash24_KEYBYTES] = {0};
    size_t offset = 0;
    do {
        struct extent gap = next_unsealed(image, offset);
        crypto_shorthash_siphash24(seal, image->file.data + offset, gap.offset - offset, key);
        memcpy(key, seal, IMAGE_SEAL_SIZE);
        offset = end_of(gap);
    } while (offset < image->volume_size);
}

bool image_check_seal(const struct image *image, struct writer *why)
{
    uint8_t seal[IMAGE_SEAL_SIZE];
    image_compute_seal(image, seal);
    return bytes_equal(image_part(image, IMAGE_SEAL), BYTES_OF(seal)) ||
           refuse(why, "the image is damaged: it does not match its seal; fetch the template anew");
}

bool image_check_modules(const struct image *image, struct writer *why)
{
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        uint8_t room[MAX_DIGEST_FILE_SIZE];
        struct writer line = writer_of(BUFFER_OF(room));
        image_write_digest(&line, modules[i].content, image_part(image, modules[i].content));
        if (!bytes_equal(image_part(image, modules[i].digest), writer_bytes(&line))) {
            return refuse(why, "the image is damaged: %s does not match its digest",
                          image_paths[modules[i].content]);
        }
    }
    return true;
}

bool image_check_intact(const struct image *image, const struct config *config, struct writer *why)
{
    if (!image_check_modules(image, why)) {
        return false;
    }
    uint8_t room[MAX_MENU_CHOICE_SIZE];
    struct writer choice = writer_of(BUFFER_OF(room));
    image_write_menu_choice(&choice, config, image->parts[IMAGE_MENU_CHOICE].size);
    if (!bytes_equal(image_part(image, IMAGE_MENU_CHOICE), bytes_at(room, choice.size))) {
        return refuse(why,
                      "the image is damaged: its menu choice does not match the configuration");
    }
    return image_check_seal(image, why);
}
