/* Each kind of push, with the power cut at every write and flush, and a model of GRUB's part. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/ops/heritage.h"
#include "kernel/store/boot_files.h"
#include "kernel/store/disk_io.h"
#include "kernel/store/install.h"
#include "kernel/store/records.h"
#include "tests/sim/test_volume.h"
#include "tests/unit/fixture.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

#define REVOCATIONS "01 00 09 0000000000000000 07 0000"

enum {
    PIECE_SIZE = 512 << 10,
    KEYLESS = 0 /* each other configuration has its number as limits.connect_timeout_s */
};

static struct rig rig;
static struct power_disk disk;
static struct writer why;
static struct buffer template;
static struct heritage heritage;
static struct buffer booted_file;

/* It lasts until the next call. */
static const struct blob *decoded(struct bytes slot)
{
    static _Alignas(16) uint8_t lists[1024];
    static struct blob blob;
    struct arena arena = arena_of(BUFFER_OF(lists));
    assert_true(blob_decode_slot(slot, &arena, &blob, &why));
    return &blob;
}

static struct bytes configuration(unsigned number)
{
    static uint8_t room[8192];
    static const struct bytes operator= BYTES_INIT("operator");
    struct config config = fixture_config();
    config.control_public_key = BYTES("a key of thirty-two bytes, or so");
    config.control_service_ids = (struct config_list){&operator, 1 };
    if (number == KEYLESS) {
        config.tls_cert = (struct config_list){0};
        config.tls_key = BYTES("");
    } else {
        config.limits_connect_timeout_s = number;
    }
    struct writer out = writer_of(BUFFER_OF(room));
    blob_encode(&config, NULL, &out);
    return writer_bytes(&out);
}

static struct bytes image_with(unsigned number)
{
    struct image image;
    assert_true(image_open(bytes_of_buffer(template), &image, &why));
    image_configure(&image, template, decoded(configuration(number)));
    return bytes_of_buffer(template);
}

static struct slot_work begin_work(enum image_place running)
{
    return (struct slot_work){&disk.disk, &rig.heap, test_volume_open(&disk, &rig.heap), running,
                              &why};
}

/* As templates/grub.cfg: `try` is spent before the trial starts. */
static enum image_place load(struct writer *command_line)
{
    struct boot_state state;
    struct extent file;
    assert_true(boot_state_read(&disk.disk, &state) && state.is_installed);
    assert_true(boot_files_find(&disk.disk, &rig.heap, state.place, BOOT_MARK_PATH, &file, &why));
    uint8_t *block = disk.memory + file.offset;
    struct bytes trial = boot_env_value(bytes_at(block, DISK_SECTOR_SIZE), '\n', "try");
    write_format(command_line, "mark=1 trial=%.*s", BYTES_ARG(trial));
    assert_true(trial.size == 0 || boot_place_named(trial, &state.place));
    boot_env_blank(block);
    return state.place;
}

static void shut_down(void)
{
    heritage_free(&heritage, &rig.heap);
    heap_free(&rig.heap, booted_file.data);
    booted_file.data = NULL;
}

/* Returns the number of the configuration in force. The image must be whole, and the registry
 * there. */
static unsigned boot(void)
{
    static struct blob packed;
    shut_down();
    power_disk_reboot(&disk);
    struct writer command_line = writer_of(BUFFER_OF((uint8_t[64]){0}));
    struct slot_work work = begin_work(load(&command_line));
    struct image image;
    assert_true(slots_load(&work, work.running, &booted_file, &image));
    volume_close(work.volume);
    packed = *decoded(image_part(&image, IMAGE_SLOT));
    heritage = (struct heritage){.packed = &packed};
    assert_true(heritage_read(&heritage, &disk.disk, &rig.heap, writer_bytes(&command_line), &why));
    assert_bytes_equal(bytes_of_buffer(heritage.registry), HEX(REVOCATIONS));
    const struct config *config = &heritage_blob(&heritage)->config;
    return config->tls_key.size > 0 ? config->limits_connect_timeout_s : KEYLESS;
}

static void set_up(unsigned number)
{
    static uint8_t room[IMAGE_MAX_SIZE];
    FILE *file = fopen(SMALL_TEMPLATE, "rb");
    assert(file != NULL);
    template = (struct buffer){room, fread(room, 1, sizeof room, file)};
    fclose(file);
    why = writer_counting();
    rig_init(&rig, 32 << 20);
    power_disk_init(&disk, DISK_MIN_SIZE, DISK_MIN_SIZE, 1);
    assert_true(install_image(&disk.disk, &rig.heap, image_with(number),
                              (uint8_t[VOLUME_ID_SIZE]){1}, &why));
    struct slot_work work = begin_work(PLACE_INSTALLED);
    assert_true(record_write(work.volume, &rig.heap, RECORD_REGISTRY, HEX(REVOCATIONS), &why));
    volume_close(work.volume);
    assert_int_equal(boot(), number);
}

static void tear_down(void)
{
    shut_down();
    power_disk_destroy(&disk);
    rig_destroy(&rig);
}

typedef bool deed_fn(const struct slot_work *work, unsigned number);

/* The power fails in that step, or with 0 in none. */
static bool attempt(deed_fn *deed, unsigned number, unsigned step)
{
    struct slot_work work = begin_work(heritage.slots.running);
    disk.cut_step = step > 0 ? disk.steps + step : 0;
    bool is_done = deed(&work, number);
    volume_close(work.volume);
    assert_true(is_done || step > 0);
    return is_done;
}

static bool push_live(const struct slot_work *work, unsigned number)
{
    struct charter *charter = charter_create(&rig.heap, configuration(number),
                                             &heritage.packed->fingerprint, heritage.policy, &why);
    assert_non_null(charter);
    bool is_done = record_write(work->volume, &rig.heap, RECORD_CONFIGURATION + work->running,
                                charter->record, &why);
    heap_free(&rig.heap, charter);
    return is_done;
}

static bool forget_pushes(const struct slot_work *work, unsigned number __attribute__((unused)))
{
    return record_write(work->volume, &rig.heap, RECORD_CONFIGURATION + work->running, BYTES(""),
                        &why);
}

static bool push_release(const struct slot_work *work, unsigned number)
{
    struct bytes image = image_with(number);
    enum image_place place;
    bool is_done = slots_vacate(work, image.size, &place);
    for (size_t offset = 0; is_done && offset < image.size; offset += PIECE_SIZE) {
        is_done =
            slots_write(work, place, offset, bytes_head(bytes_after(image, offset), PIECE_SIZE));
    }
    struct buffer file = {0};
    is_done =
        is_done && slots_load(work, place, &file, &(struct image){0}) && slots_arm(work, place);
    heap_free(&rig.heap, file.data);
    return is_done;
}

static bool push_with_reboot(const struct slot_work *work, unsigned number)
{
    enum image_place place;
    return slots_repack(work, decoded(configuration(number)), &place) && slots_arm(work, place);
}

static bool confirm(const struct slot_work *work, unsigned number __attribute__((unused)))
{
    return slots_confirm(work);
}

static bool roll_back(const struct slot_work *work, unsigned number __attribute__((unused)))
{
    return slots_roll_back(work);
}

/* It must be one of the two, and the new one if the deed was reported as done. */
static unsigned boot_after(bool is_done, unsigned old, unsigned new)
{
    unsigned found = boot();
    assert_int_equal(found, is_done || found == new ? new : old);
    return found;
}

TEST(a_renewal_leaves_the_old_configuration_or_the_new)
{
    set_up(1);
    unsigned in_force = 1;
    unsigned step = 0;
    for (bool is_done = false; !is_done;) {
        is_done = attempt(push_live, in_force + 1, ++step);
        in_force = boot_after(is_done, in_force, in_force + 1);
    }
    assert_true(step > 8 && in_force > 2);
    tear_down();
}

TEST(an_enrolment_leaves_the_keyless_image_or_the_first_push)
{
    set_up(KEYLESS);
    unsigned step = 0;
    for (bool is_done = false; !is_done;) {
        is_done = attempt(push_live, 1, ++step);
        if (boot_after(is_done, KEYLESS, 1) != KEYLESS) {
            attempt(forget_pushes, 0, 0);
            assert_int_equal(boot(), KEYLESS);
        }
    }
    assert_true(step > 8);
    tear_down();
}

/* Both slots are used first, and pushed to, so that there is an image and a record to get rid of.
 */
static void sweep_trials(deed_fn *push)
{
    set_up(1);
    for (unsigned number = 2; number <= 4; number += 2) {
        attempt(push, number, 0);
        assert_int_equal(boot(), number);
        attempt(confirm, 0, 0);
        attempt(push_live, number + 1, 0);
        assert_int_equal(boot(), number + 1);
    }
    unsigned step = 0;
    for (bool is_done = false; !is_done;) {
        is_done = attempt(push, 9, ++step);
        if (boot_after(is_done, 5, 9) == 9) {
            assert_true(heritage.slots.is_trial);
            assert_int_equal(boot(), 5);
        }
        /* Unless it is refused, it must lead to a whole image. */
        if (attempt(roll_back, 0, UINT16_MAX)) {
            assert_int_equal(boot(), 3);
            attempt(roll_back, 0, 0);
            assert_int_equal(boot(), 5);
        }
    }
    assert_true(step > 5);
    tear_down();
}

TEST(a_release_leaves_the_old_image_or_a_trial_of_the_new)
{
    sweep_trials(push_release);
}

TEST(an_upload_cannot_bring_its_own_request_for_a_trial)
{
    set_up(1);
    struct extent file;
    assert_true(
        boot_files_find(&disk.disk, &rig.heap, PLACE_INSTALLED, BOOT_MARK_PATH, &file, &why));
    boot_env_of_trial(template.data + file.offset, PLACE_SLOT_B);
    attempt(push_release, 2, 0);
    assert_int_equal(boot(), 2);
    attempt(confirm, 0, 0);
    assert_int_equal(boot(), 2);
    assert_false(heritage.slots.is_trial);
    tear_down();
}

TEST(a_repacked_image_leaves_the_old_one_or_a_trial_of_the_new)
{
    sweep_trials(push_with_reboot);
}

TEST(confirming_and_rolling_back_leave_one_image_or_the_other)
{
    set_up(1);
    unsigned in_force = 1;
    unsigned step = 0;
    for (bool is_done = false; !is_done;) {
        attempt(push_release, in_force + 1, 0);
        assert_int_equal(boot(), in_force + 1);
        is_done = attempt(confirm, 0, ++step);
        in_force = boot_after(is_done, in_force, in_force + 1);
        assert_false(heritage.slots.is_trial);
    }
    unsigned other = in_force - 1;
    for (step = 1; step < 6; step++) {
        if (boot_after(attempt(roll_back, 0, step), in_force, other) == other) {
            unsigned left = in_force;
            in_force = other;
            other = left;
        }
    }
    tear_down();
}
