#include "kernel/ops/push.h"

#include <inttypes.h>

#include "cfgformat/calendar.h"
#include "cfgformat/redaction.h"
#include "kernel/store/records.h"
#include "kernel/store/store.h"
#include "kernel/tls/certificate.h"

enum {
    CLOCK_TOLERANCE_S = 24 * 3600
};

static struct heap *heap_of(const struct control *control)
{
    return control->ops->broker->heap;
}

static void write_description(struct writer *out, const struct control *control,
                              const struct config *redacted)
{
    const struct ops *ops = control->ops;
    const struct slots *slots = &ops->heritage.slots;
    const struct blob *blob = heritage_blob(&ops->heritage);
    push_description_write(
        out, &(struct push_description){
                 .flags = ops->broker->ledger.has_database * PUSH_HAS_DISK |
                          slots->are_usable * PUSH_HAS_SLOTS | slots->is_trial * PUSH_IS_TRIAL |
                          slots->follows_failed_trial * PUSH_FOLLOWS_FAILED_TRIAL,
                 .boot_id = BYTES_OF(control->boot_id),
                 .seal = BYTES_OF(slots->seal),
                 .fingerprint = BYTES_OF(blob->fingerprint.bytes),
                 .release = BYTES(URMQTT_VERSION),
                 .signer = blob->signer,
             });
    blob_encode(redacted, NULL, out);
}

bool push_describe(struct control *control, struct bytes payload __attribute__((unused)))
{
    struct heap *heap = heap_of(control);
    struct config config = *control->ops->rulebook->base;
    size_t size = redaction_arena_size(&config);
    struct arena arena = arena_of((struct buffer){heap_allocate(heap, size), size});
    struct writer body = writer_counting();
    if (arena.memory.data != NULL) {
        redact(&config, &arena);
        write_description(&body, control, &config);
        body = writer_of((struct buffer){heap_allocate(heap, body.size), body.size});
    }
    if (body.data != NULL) {
        write_description(&body, control, &config);
        control_answer(control, writer_bytes(&body));
    }
    heap_free(heap, body.data);
    heap_free(heap, arena.memory.data);
    return body.data != NULL || refuse(&control->why, CONTROL_NO_MEMORY);
}

bool push_is_welcome(struct control *control)
{
    if (control->ops->restart_at_ms != 0) {
        return refuse(&control->why, "it is about to restart");
    }
    return !control->ops->heritage.slots.is_trial ||
           refuse(&control->why, "it runs on trial; `control confirm` or `control rollback` first");
}

void push_drop_upload(struct control *control)
{
    heap_free(heap_of(control), control->upload.data);
    control->upload = (struct writer){0};
}

bool push_upload(struct control *control, struct bytes payload)
{
    const struct broker *broker = control->ops->broker;
    struct writer *upload = &control->upload;
    struct push_piece piece;
    if (!push_piece_parse(payload, &piece) || piece.total_size > PUSH_MAX_UPLOAD_SIZE) {
        return refuse(&control->why, "the upload is malformed, or over %d bytes",
                      PUSH_MAX_UPLOAD_SIZE);
    }
    if (!push_is_welcome(control)) {
        return false;
    }
    if (piece.offset == 0) {
        push_drop_upload(control);
        uint8_t *room = heap_allocate(broker->heap, piece.total_size);
        if (room == NULL) {
            return refuse(&control->why, CONTROL_NO_MEMORY);
        }
        *upload = writer_of((struct buffer){room, piece.total_size});
    }
    if (piece.offset != upload->size || piece.total_size != upload->capacity) {
        return refuse(&control->why, "the upload is out of step; another push may be under way");
    }
    write_bytes(upload, piece.data);
    control->upload_ends_ms =
        broker->clock->now_ms + broker->config->control_max_message_age_s * 1000;
    control_answer(control, BYTES(""));
    return true;
}

bool push_read_order(struct control *control, struct bytes payload, struct push_order *order)
{
    if (payload.size != sizeof *order) {
        return refuse(&control->why, "the order is malformed");
    }
    bytes_copy(order, payload);
    const struct digest *in_force = &heritage_blob(&control->ops->heritage)->fingerprint;
    return push_is_welcome(control) &&
           (bytes_equal(BYTES_OF(order->fingerprint.bytes), BYTES_OF(in_force->bytes)) ||
            refuse(&control->why, "another push came in between; push again"));
}

static bool is_in_date(const struct config *config, int64_t now, struct writer *why)
{
    struct certificate leaf;
    certificate_parse(config->tls_cert.items[0], &leaf);
    bool has_expired = now > leaf.not_after;
    if (!has_expired && now + CLOCK_TOLERANCE_S >= leaf.not_before) {
        return true;
    }
    write_string(why, has_expired ? "tls.cert expired at " : "tls.cert is not valid before ");
    write_time(why, has_expired ? leaf.not_after : leaf.not_before);
    write_string(why, ", and the broker's clock says ");
    write_time(why, now);
    return false;
}

static bool would_serve(const struct broker *broker, const struct config *config,
                        struct writer *why)
{
    size_t free_mb = heap_available(broker->heap) >> 20;
    if (config->memory_min_free_mb > max_of(free_mb, broker->config->memory_min_free_mb)) {
        return refuse(why, "%zu MB of memory are free, and memory.min_free_mb is %" PRIu64, free_mb,
                      config->memory_min_free_mb);
    }
    return is_in_date(config, broker->clock->unix_s, why);
}

struct charter *push_take_charter(struct control *control, const struct push_order *order)
{
    const struct heritage *heritage = &control->ops->heritage;
    struct bytes blob = writer_bytes(&control->upload);
    struct charter *charter = NULL;
    if (bytes_equal(BYTES_OF(digest_of(blob).bytes), BYTES_OF(order->upload.bytes))) {
        charter = charter_create(heap_of(control), blob, &heritage->packed->fingerprint,
                                 heritage->policy, &control->why);
    } else {
        write_string(&control->why, "the upload is damaged or incomplete");
    }
    push_drop_upload(control);
    if (charter == NULL ||
        !would_serve(control->ops->broker, &charter->blob.config, &control->why)) {
        heap_free(heap_of(control), charter);
        return NULL;
    }
    write_hex(&control->subject, BYTES_OF(charter->blob.fingerprint.bytes));
    return charter;
}

static bool can_apply(const struct charter *charter, const struct ops *ops, struct writer *why)
{
    const struct config *in_force = ops->rulebook->base;
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        if (config_takes_reboot(key, in_force, &charter->blob.config)) {
            return refuse(why, "a change of %s takes a reboot", key->name);
        }
    }
    if (store_is_wanted(&charter->blob.config, false) && !ops->broker->ledger.has_journal) {
        return refuse(why,
                      "it booted without a journal, so storage.telemetry_topics takes a reboot");
    }
    return charter->record.size <= RECORD_MAX_CONFIGURATION_SIZE ||
           refuse(why, "a configuration that is pushed has at most %d bytes",
                  RECORD_MAX_CONFIGURATION_SIZE - CHARTER_HEADER_SIZE);
}

bool push_apply(struct control *control, struct bytes payload)
{
    struct ops *ops = control->ops;
    struct push_order order;
    struct charter *charter =
        push_read_order(control, payload, &order) ? push_take_charter(control, &order) : NULL;
    if (charter != NULL && can_apply(charter, ops, &control->why)) {
        control->has_changed = true;
        control->reform = (struct reform){
            .next = rulebook_create(ops, &charter->blob.config, ops->rulebook->registry),
            .charter = charter,
            .record = RECORD_CONFIGURATION + ops->heritage.slots.running,
            .content = charter->record,
        };
        if (control_reform(control)) {
            return true;
        }
    }
    heap_free(heap_of(control), charter);
    return false;
}
