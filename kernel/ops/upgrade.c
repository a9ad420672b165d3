/*
 * Each command checks what it can on core 0, and leaves the rest to a job in the store's task.
 * Until that is back no other command runs, so the job may read and write `struct control`.
 */
#include "kernel/ops/upgrade.h"

#include "kernel/ops/push.h"
#include "kernel/store/premises.h"

static bool run_job(struct chore *chore, const struct premises *premises)
{
    struct control *control = CONTAINER_OF(chore, struct control, upgrade.chore);
    struct upgrade *upgrade = &control->upgrade;
    enum control_command command = control->request.command;
    struct slot_work work = {premises->disk, premises->broker->heap, premises->volume,
                             control->ops->heritage.slots.running, &control->why};
    upgrade->has_succeeded =
        (command == CONTROL_UPLOAD_IMAGE ||
         rulebook_save_registry(control->ops->rulebook, work.volume, work.heap, work.why)) &&
        upgrade->job(control, &work);
    if (command == CONTROL_CONFIRM && upgrade->has_succeeded) {
        premises->broker->ledger.is_on_trial = false;
    }
    return true;
}

static void on_job_back(struct broker *broker, struct letter *letter)
{
    struct control *control = CONTAINER_OF(letter, struct control, upgrade.chore.letter);
    struct upgrade *upgrade = &control->upgrade;
    enum control_command command = control->request.command;
    heap_free(broker->heap, upgrade->charter);
    upgrade->charter = NULL;
    if (!upgrade->chore.was_finished) {
        write_string(&control->why, "the store has failed; restart the broker");
    }
    if (command != CONTROL_UPLOAD_IMAGE || !upgrade->has_succeeded) {
        upgrade->size = upgrade->written = 0;
        push_drop_upload(control);
    }
    if (!upgrade->has_succeeded) {
        control_refuse(control);
    } else if (command == CONTROL_UPLOAD_IMAGE) {
        control_answer(control, BYTES(""));
    } else {
        if (command == CONTROL_CONFIRM) {
            control->ops->heritage.slots.is_trial = false;
        } else {
            ops_restart_soon(control->ops);
        }
        control_report(control, &(struct control_result){.has_changed = true, .is_on_disk = true});
    }
}

/* It is true. */
static bool submit(struct control *control, upgrade_job *job)
{
    struct upgrade *upgrade = &control->upgrade;
    upgrade->job = job;
    upgrade->has_succeeded = false;
    upgrade->chore = (struct chore){.run = run_job, .on_return = on_job_back};
    ledger_submit_chore(control->ops->broker, &upgrade->chore);
    return true;
}

static bool has_slots(struct control *control)
{
    return control->ops->heritage.slots.are_usable ||
           refuse(&control->why,
                  "it has no boot slots, as it did not boot from the disk that keeps its data");
}

/* ---- A new image ---- */

static bool write_piece(struct control *control, const struct slot_work *work)
{
    struct upgrade *upgrade = &control->upgrade;
    struct push_piece piece;
    push_piece_parse(control->request.payload, &piece);
    upgrade->size = piece.total_size;
    upgrade->written = piece.offset + piece.data.size;
    return (piece.offset > 0 || slots_vacate(work, piece.total_size, &upgrade->place)) &&
           slots_write(work, upgrade->place, piece.offset, piece.data);
}

bool upgrade_upload(struct control *control, struct bytes payload)
{
    const struct upgrade *upgrade = &control->upgrade;
    struct push_piece piece;
    if (!push_piece_parse(payload, &piece) || piece.total_size > IMAGE_MAX_SIZE) {
        return refuse(&control->why, "the upload is malformed, or over %d bytes", IMAGE_MAX_SIZE);
    }
    if (piece.offset > 0 &&
        (piece.offset != upgrade->written || piece.total_size != upgrade->size)) {
        return refuse(&control->why, "the upload is out of step; another push may be under way");
    }
    return has_slots(control) && push_is_welcome(control) && submit(control, write_piece);
}

static bool is_of_signed_release(const struct control *control, const struct image *image,
                                 struct buffer file, struct writer *why)
{
    struct bytes key = control->ops->rulebook->config.update_release_key;
    struct release_proof proof;
    if (key.size == 0) {
        return true;
    }
    return release_proof_parse(writer_bytes(&control->upload), &proof)
               ? release_proof_holds(&proof, key, image, file, why)
               : refuse(why, "update.release_key is set, and no proof of a release has come");
}

/* Its configuration may have keys that only its own kernel knows, so that is left to the trial. */
static bool check_and_arm(struct control *control, const struct slot_work *work)
{
    const struct upgrade *upgrade = &control->upgrade;
    struct buffer file;
    struct image image;
    bool is_sound = slots_load(work, upgrade->place, &file, &image) &&
                    (bytes_equal(BYTES_OF(digest_of(bytes_of_buffer(file)).bytes),
                                 BYTES_OF(upgrade->digest.bytes)) ||
                     refuse(work->why, "the upload is damaged")) &&
                    (blob_has_magic(image_part(&image, IMAGE_SLOT)) ||
                     refuse(work->why, "the image holds no configuration")) &&
                    is_of_signed_release(control, &image, file, work->why);
    if (is_sound) {
        write_bytes(&control->subject, image.manifest.release);
    }
    heap_free(work->heap, file.data);
    return is_sound && slots_arm(work, upgrade->place);
}

bool upgrade_try_image(struct control *control, struct bytes payload)
{
    struct upgrade *upgrade = &control->upgrade;
    struct push_order order;
    if (!has_slots(control) || !push_read_order(control, payload, &order)) {
        return false;
    }
    if (upgrade->size == 0 || upgrade->written != upgrade->size) {
        return refuse(&control->why, "the upload is incomplete");
    }
    upgrade->digest = order.upload;
    return submit(control, check_and_arm);
}

/* ---- The same image, with a configuration that takes a reboot ---- */

static bool repack_and_arm(struct control *control, const struct slot_work *work)
{
    enum image_place place;
    return push_suits_trial(&control->upgrade.charter->blob.config, work->why) &&
           slots_repack(work, &control->upgrade.charter->blob, &place) && slots_arm(work, place);
}

bool upgrade_try_configuration(struct control *control, struct bytes payload)
{
    struct push_order order;
    if (!has_slots(control) || !push_read_order(control, payload, &order)) {
        return false;
    }
    control->upgrade.charter = push_take_charter(control, &order);
    return control->upgrade.charter != NULL && submit(control, repack_and_arm);
}

/* ---- Afterwards ---- */

static bool confirm(struct control *control __attribute__((unused)), const struct slot_work *work)
{
    return slots_confirm(work);
}

bool upgrade_confirm(struct control *control, struct bytes payload __attribute__((unused)))
{
    const struct ops *ops = control->ops;
    if (!ops->heritage.slots.is_trial || ops->restart_at_ms != 0) {
        return refuse(&control->why, "no trial is under way");
    }
    write_hex(&control->subject, BYTES_OF(heritage_blob(&ops->heritage)->fingerprint.bytes));
    return submit(control, confirm);
}

static bool roll_back(struct control *control __attribute__((unused)), const struct slot_work *work)
{
    return slots_roll_back(work);
}

bool upgrade_roll_back(struct control *control, struct bytes payload __attribute__((unused)))
{
    write_string(&control->subject, "to the image before");
    if (control->ops->heritage.slots.is_trial) {
        ops_restart_soon(control->ops);
        control_report(control, &(struct control_result){.has_changed = true, .is_on_disk = true});
        return true;
    }
    return has_slots(control) && push_is_welcome(control) && submit(control, roll_back);
}
