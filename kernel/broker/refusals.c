#include "kernel/broker/refusals.h"

static struct refusal *find(struct refusals *refusals, const struct refusal_kind *kind,
                            struct label who, struct bytes cause)
{
    for (struct refusal *each = refusals->items; each < refusals->items + refusals->count; each++) {
        if (each->kind == kind && each->address == who.address && each->proof == who.proof &&
            bytes_equal(bytes_at(each->name, each->name_size), who.name) &&
            bytes_equal(bytes_at(each->cause, each->cause_size), cause)) {
            return each;
        }
    }
    return NULL;
}

static struct refusal *make_place(struct refusals *refusals)
{
    if (refusals->count < REFUSALS_KEPT) {
        return &refusals->items[refusals->count++];
    }
    struct refusal *victim = refusals->items;
    for (struct refusal *each = victim + 1; each < refusals->items + REFUSALS_KEPT; each++) {
        if (each->kind->places != victim->kind->places ? each->kind->places > victim->kind->places
                                                       : each->latest_ms < victim->latest_ms) {
            victim = each;
        }
    }
    victim->kind->places--;
    return victim;
}

void refusals_add(struct refusals *refusals, struct refusal_kind *kind, struct label who,
                  const struct config_key *key, struct bytes cause, uint64_t now_ms)
{
    who.name = bytes_head(who.name, REFUSAL_MAX_NAME_SIZE);
    cause = bytes_head(cause, REFUSAL_MAX_CAUSE_SIZE);
    struct refusal *refusal = find(refusals, kind, who, cause);
    if (refusal == NULL) {
        kind->places++;
        refusal = make_place(refusals);
        *refusal = (struct refusal){.kind = kind,
                                    .key = key,
                                    .address = who.address,
                                    .cause_size = cause.size,
                                    .name_size = who.name.size,
                                    .proof = who.proof};
        bytes_copy(refusal->name, who.name);
        bytes_copy(refusal->cause, cause);
    }
    refusal->count++;
    refusal->latest_ms = now_ms;
}
