#include "kernel/ops/control.h"

#include "kernel/base/watch.h"
#include "kernel/ops/orders.h"
#include "kernel/ops/push.h"
#include "kernel/ops/upgrade.h"

static const struct {
    const char *name;
    control_handler *handle;
} commands[CONTROL_COMMAND_COUNT] = {
    [CONTROL_REVOKE] = {"revoke", order_revoke},
    [CONTROL_UNREVOKE] = {"unrevoke", order_unrevoke},
    [CONTROL_ALLOW] = {"allow", order_allow},
    [CONTROL_DISALLOW] = {"disallow", order_disallow},
    [CONTROL_ACCOUNT_SET] = {"set-account", order_set_account},
    [CONTROL_ACCOUNT_REMOVE] = {"remove-account", order_remove_account},
    [CONTROL_DROP] = {"drop", order_drop},
    [CONTROL_LIST] = {"list", order_list},
    [CONTROL_DESCRIBE] = {"describe", push_describe},
    [CONTROL_UPLOAD] = {"upload", push_upload},
    [CONTROL_APPLY] = {"push", push_apply},
    [CONTROL_UPLOAD_IMAGE] = {"upload an image", upgrade_upload},
    [CONTROL_TRY_CONFIGURATION] = {"try the configuration", upgrade_try_configuration},
    [CONTROL_TRY_IMAGE] = {"try the release", upgrade_try_image},
    [CONTROL_CONFIRM] = {"confirm", upgrade_confirm},
    [CONTROL_ROLL_BACK] = {"roll back", upgrade_roll_back},
};

void control_init(struct control *control, struct ops *ops)
{
    const struct broker *broker = ops->broker;
    control->ops = ops;
    control->trial_ends_ms = broker->clock->now_ms + broker->config->update_trial_timeout_s * 1000;
    csprng_fill(broker->random, BUFFER_OF(control->boot_id));
    nonces_init(&control->nonces, ops->broker->random);
    list_init(&control->waiting);
}

static void send_answer(struct broker *broker, struct inquiry *inquiry, enum control_status status,
                        struct bytes body)
{
    const uint8_t head[] = {CONTROL_VERSION, status};
    uint8_t *answer = heap_allocate(broker->heap, sizeof head + body.size);
    if (answer != NULL) {
        bytes_copy(answer, BYTES_OF(head));
        bytes_copy(answer + sizeof head, body);
        inquiry_answer(broker, inquiry, BYTES(TOPIC_CONTROL_ANSWER),
                       bytes_at(answer, sizeof head + body.size));
    } else {
        inquiry_end(broker, inquiry);
    }
    heap_free(broker->heap, answer);
}

static void give_nonce(struct control *control, struct inquiry *inquiry)
{
    struct broker *broker = control->ops->broker;
    uint8_t room[CONTROL_NONCE_SIZE];
    struct writer body = writer_of(BUFFER_OF(room));
    nonce_write(&body, &control->nonces, inquiry->who.name, broker->clock->now_ms);
    send_answer(broker, inquiry, CONTROL_DONE, writer_bytes(&body));
}

void control_answer(struct control *control, struct bytes body)
{
    send_answer(control->ops->broker, control->inquiry, CONTROL_DONE, body);
    control->inquiry = NULL;
}

static void refuse_for(struct control *control, const struct config_key *key)
{
    struct broker *broker = control->ops->broker;
    tally_refusal(broker, control->inquiry->who, key, "its command is refused: %.*s",
                  BYTES_ARG(writer_bytes(&control->why)));
    send_answer(broker, control->inquiry, CONTROL_REFUSED, writer_bytes(&control->why));
    control->inquiry = NULL;
}

void control_refuse(struct control *control)
{
    refuse_for(control, CONFIG_KEY(control_service_ids));
}

/* No level and no flood may keep this line out. */
void control_report(struct control *control, const struct control_result *result)
{
    const struct label *who = &control->inquiry->who;
    log_announce(
        control->ops->broker->log, "control: %.*s at " IPV4_FORMAT ": %s %.*s: %s, %u disconnected",
        EXCERPT_ARG(who->name), IPV4_ARG(who->address), commands[control->request.command].name,
        BYTES_ARG(writer_bytes(&control->subject)),
        result->has_changed ? "done" : "nothing to change", result->disconnected);
    uint8_t room[CONTROL_RESULT_SIZE];
    struct writer body = writer_of(BUFFER_OF(room));
    control_result_write(&body, result);
    control_answer(control, writer_bytes(&body));
}

static void on_reform_end(struct reform *reform)
{
    struct control *control = CONTAINER_OF(reform, struct control, reform);
    if (reform->outcome != REFORM_DONE) {
        write_string(&control->why, reform->outcome == REFORM_LACKS_MEMORY
                                        ? CONTROL_NO_MEMORY
                                        : "the disk has failed, and may or may not hold this at "
                                          "the next boot; see the log");
        control_refuse(control);
        return;
    }
    struct control_result result = {
        .has_changed = control->has_changed || reform->review.ended > 0,
        .is_on_disk = control->ops->broker->ledger.has_database,
        .disconnected = reform->review.disconnected,
        .ended = reform->review.ended,
    };
    control_report(control, &result);
}

bool control_reform(struct control *control)
{
    if (control->reform.next == NULL) {
        return refuse(&control->why, CONTROL_NO_MEMORY);
    }
    control->reform.on_end = on_reform_end;
    control->reform.review.asker = &control->inquiry->errand;
    reform_begin(control->ops, &control->reform);
    return true;
}

/* The rules may have changed while it waited, so its sender is looked at again. */
static bool is_authentic(struct control *control)
{
    const struct broker *broker = control->ops->broker;
    const struct config *config = broker->config;
    const struct label *from = &control->inquiry->who;
    struct subject who = {
        {.identity = from->name}, from->proof, access_roles(config, from->name, from->proof)};
    if (!(who.roles & ROLE_CONTROL) || access_bars(config, &who) != NULL) {
        return refuse(&control->why, "this identity may not send commands any more");
    }
    if (!control_request_is_signed_by(&control->request, config->control_public_key)) {
        return refuse(&control->why, "it is not signed by the key in control.public_key");
    }
    return nonce_spend(&control->nonces, control->request.nonce, from->name, broker->clock->now_ms,
                       config->control_max_message_age_s, &control->why);
}

static void begin(struct control *control, struct inquiry *inquiry)
{
    const struct control_request *request = &control->request;
    control->inquiry = inquiry;
    control->reform = (struct reform){0};
    control->has_changed = false;
    control->subject = writer_of(BUFFER_OF(control->subject_room));
    control->why = writer_of(BUFFER_OF(control->why_room));
    if (!control_request_parse(inquiry->payload, &control->request, &control->why) ||
        !is_authentic(control)) {
        refuse_for(control, CONFIG_KEY(control_public_key));
    } else if (request->command >= CONTROL_COMMAND_COUNT) {
        write_format(&control->why, "urMQTT " URMQTT_VERSION " has no command %u",
                     request->command);
        control_refuse(control);
    } else if (!commands[request->command].handle(control, request->payload)) {
        control_refuse(control);
    }
}

void control_take(struct control *control, struct inquiry *inquiry)
{
    const uint8_t wish_for_nonce[] = {CONTROL_VERSION, CONTROL_NONCE};
    if (bytes_equal(inquiry->payload, BYTES_OF(wish_for_nonce))) {
        give_nonce(control, inquiry);
    } else {
        list_append(&control->waiting, &inquiry->node);
    }
}

static uint64_t watch_trial(struct control *control)
{
    struct ops *ops = control->ops;
    if (!ops->heritage.slots.is_trial || ops->restart_at_ms != 0) {
        return CLOCK_NEVER;
    }
    if (ops->broker->clock->now_ms >= control->trial_ends_ms) {
        log_error(ops->broker->log, "update: the trial was not confirmed within "
                                    "update.trial_timeout_s; returning to the image before");
        ops_restart_soon(ops);
    }
    return control->trial_ends_ms;
}

/* One command in a turn. Its answer is a letter, which brings the next turn at once. */
uint64_t control_poll(struct control *control)
{
    const struct broker *broker = control->ops->broker;
    if (control->inquiry == NULL && broker->clock->now_ms >= control->upload_ends_ms) {
        push_drop_upload(control);
    }
    if (control->inquiry == NULL && !list_is_empty(&control->waiting)) {
        watch_excuse(broker->watch);
        begin(control, CONTAINER_OF(list_pop(&control->waiting), struct inquiry, node));
    }
    bool has_upload = control->upload.data != NULL && control->inquiry == NULL;
    return min_of(watch_trial(control), has_upload ? control->upload_ends_ms : CLOCK_NEVER);
}

void control_halt(struct control *control)
{
    for (struct list *node; (node = list_pop(&control->waiting)) != NULL;) {
        inquiry_end(control->ops->broker, CONTAINER_OF(node, struct inquiry, node));
    }
}

void control_destroy(struct control *control)
{
    push_drop_upload(control);
}
