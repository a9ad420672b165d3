#include "kernel/ops/time_floor.h"

#include <inttypes.h>

#include "cfgformat/calendar.h"
#include "kernel/tls/certificate.h"

enum {
    RELEASE_YEAR = 2026, /* in the source, as no clock may enter a reproducible build */

    /* The real-time clock counts whole seconds, so a quick reboot may seem to go back. */
    DISK_TOLERANCE_S = 2,
};

static struct certificate server_certificate(const struct config *config)
{
    struct certificate certificate;
    bool is_sound =
        config->tls_cert.count > 0 && certificate_parse(config->tls_cert.items[0], &certificate);
    return is_sound ? certificate : (struct certificate){0};
}

struct time_floor time_floor_of_image(const struct config *config)
{
    int64_t release_s = date_to_unix((struct date){.year = RELEASE_YEAR, .month = 1, .day = 1});
    int64_t issued_s = server_certificate(config).not_before;
    return issued_s > release_s
               ? (struct time_floor){issued_s, "the start of tls.cert",
                                     ", or replace the certificate if its date is wrong"}
               : (struct time_floor){release_s, "the year of this release", ""};
}

/*
 * The disk's floor only rises, so one boot with a clock far in the future could expire every
 * certificate for good. A clock that is below the image's floor is no witness against the disk.
 */
void time_floor_raise_to_disk(struct time_floor *floor, const struct broker *broker,
                              int64_t machine_s)
{
    int64_t disk_s = broker->ledger.clock_floor - DISK_TOLERANCE_S;
    if (disk_s <= floor->unix_s) {
        return;
    }
    int64_t lead_s = disk_s - machine_s;
    const char *doubt = NULL;
    if (lead_s > 0 && disk_s > server_certificate(broker->config).not_after) {
        doubt = "the end of tls.cert";
    } else if (machine_s >= floor->unix_s && lead_s > (int64_t)broker->config->time_max_lift_s) {
        doubt = "time.max_lift_s";
    }
    if (doubt != NULL) {
        log_warning(broker->log,
                    "time: the disk has seen a date %" PRId64 " s ahead of the machine's clock; "
                    "that is beyond %s, and is ignored",
                    lead_s, doubt);
        return;
    }
    *floor = (struct time_floor){disk_s, "the latest date on the disk",
                                 ", or lower time.max_lift_s if the disk is wrong"};
}
