/* A report as one page. The kernel shows it, and `urmqtt-config diag-png` draws the same. */
#pragma once

#include "kernel/base/picture.h"
#include "kernel/diagnosis/report.h"

void dashboard_draw(struct picture *picture, const struct report *report);

/* Over its last rows: whether the test range of `disk` may be overwritten, and the answer so far.
 */
void dashboard_ask(struct picture *picture, const struct report_disk *disk, struct bytes answer);
