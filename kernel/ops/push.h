/* The commands that bring a configuration to a running broker. upgrade.h has those that reboot. */
#pragma once

#include "kernel/ops/control.h"
#include "kernel/ops/push_message.h"

control_handler push_describe, push_upload, push_apply;

/* Whether nothing stands in the way of a push now, and the order is for what is in force. */
bool push_read_order(struct control *control, struct bytes payload, struct push_order *order);
bool push_is_welcome(struct control *control);

/* The uploaded configuration, if it would serve; or NULL. The upload is gone either way. */
struct charter *push_take_charter(struct control *control, const struct push_order *order);

void push_drop_upload(struct control *control);
