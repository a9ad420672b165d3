/* The commands that shut clients out and let them in. */
#pragma once

#include "kernel/ops/control.h"

control_handler order_revoke, order_unrevoke, order_allow, order_disallow, order_set_account,
    order_remove_account, order_drop, order_list;
