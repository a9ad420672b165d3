/* Core 0, in so far as it works for the others. */
#include <inttypes.h>

#include "kernel/broker/notices.h"
#include "kernel/main/crew_state.h"

enum {
    COMPLAINT_INTERVAL_MS = 10 * 1000
};

static struct net *own_net(const struct crew *crew)
{
    return core_net(crew->members[0].core);
}

static unsigned index_of(const struct crew *crew, const struct member *member)
{
    return member - crew->members;
}

static bool is_owed_a_bulletin(const struct crew *crew, const struct member *member)
{
    return member != crew->members &&
           member->bulletin_version != net_bulletin_version(own_net(crew));
}

static bool is_owed_anything(const struct crew *crew, const struct member *member)
{
    return member->is_owed_a_seed || is_owed_a_bulletin(crew, member);
}

/* These cannot be dropped as frames can. So they stay owed, and no frame gets past them. */
static bool send_what_is_owed(struct crew *crew, struct member *member)
{
    if (is_owed_a_bulletin(crew, member)) {
        struct net_bulletin bulletin = net_bulletin(own_net(crew));
        if (lane_push(&member->inward, RECORD_BULLETIN, bytes_at(&bulletin, sizeof bulletin))) {
            member->bulletin_version = net_bulletin_version(own_net(crew));
        }
    }
    uint8_t *seed = member->is_owed_a_seed ? lane_reserve(&member->inward, CSPRNG_SEED_SIZE) : NULL;
    if (seed != NULL) {
        csprng_fill(crew->machine.random, (struct buffer){seed, CSPRNG_SEED_SIZE});
        lane_commit(&member->inward, RECORD_SEED, CSPRNG_SEED_SIZE);
        member->is_owed_a_seed = false;
    }
    return !is_owed_anything(crew, member);
}

static void count_dropped_frame(struct crew *crew, struct member *member)
{
    member->dropped_frames++;
    core_broker(crew->members[0].core)->traffic.dropped_frames++;
    uint64_t now_ms = crew->machine.clock->now_ms;
    if (now_ms >= member->complain_at_ms) {
        member->complain_at_ms = now_ms + COMPLAINT_INTERVAL_MS;
        log_warning(crew->machine.log,
                    "cores: core %u is behind, so frames for it are dropped: %" PRIu64 " so far",
                    index_of(crew, member), member->dropped_frames);
    }
}

void hub_steer(struct crew *crew, struct buffer frame, enum link_checksum checksum)
{
    unsigned index;
    if (!steering_pick(crew->steering, bytes_of_buffer(frame), &index)) {
        core_receive(crew->members[0].core, frame, checksum);
        return;
    }
    struct member *member = &crew->members[index];
    struct bytes content = bytes_head(bytes_of_buffer(frame), LINK_MAX_FRAME_SIZE);
    unsigned kind = checksum == LINK_VOUCHED_FOR ? RECORD_VOUCHED_FRAME : RECORD_FRAME;
    if (!send_what_is_owed(crew, member) || !lane_push(&member->inward, kind, content)) {
        count_dropped_frame(crew, member);
    }
}

static void publish_inward(struct crew *crew)
{
    struct fabric_port *port = crew->members[0].port;
    for (unsigned index = 0; index < crew->machine.count; index++) {
        send_what_is_owed(crew, &crew->members[index]);
        if (lane_publish(&crew->members[index].inward)) {
            fabric_note_filled(port, index);
        }
    }
    fabric_press_bells(port);
}

/* Core 0's own budget of lines applies again, and so bounds the rate of all cores together. */
static void take_reports(struct crew *crew, struct member *member, size_t most)
{
    struct log *log = crew->machine.log;
    struct lane_record record;
    for (; most > 0 && lane_peek(&member->reports, &record); most--) {
        if (record.kind == RECORD_GREETING) {
            crew->greetings++;
        } else {
            const struct line_head *head = (const void *)record.content.data;
            struct bytes text = bytes_after(bytes_of_buffer(record.content), sizeof *head);
            log->suppressed += head->suppressed_before;
            log_write(log, head->level, "%.*s", BYTES_ARG(text));
        }
        lane_pop(&member->reports);
    }
    lane_release(&member->reports);
}

static void forward_frames(struct crew *crew, struct member *member, size_t most)
{
    struct lane_record record;
    for (; most > 0 && lane_peek(&member->outward, &record); most--) {
        if (!net_forward(own_net(crew), bytes_of_buffer(record.content))) {
            crew->found_link_full = true;
            break;
        }
        lane_pop(&member->outward);
    }
    if (lane_release(&member->outward)) {
        fabric_note_drained(crew->members[0].port, index_of(crew, member));
    }
}

void hub_drain(struct crew *crew, struct member *member)
{
    lane_publish(&member->reports);
    lane_publish(&member->outward);
    take_reports(crew, member, SIZE_MAX);
    forward_frames(crew, member, SIZE_MAX);
}

uint64_t hub_poll(struct crew *crew)
{
    unsigned count = crew->machine.count;
    publish_inward(crew);
    spoke_take_inward(&crew->members[0]);

    /* The cores take turns at being first, or a link with little room would starve the last. */
    uint64_t deadline = CLOCK_NEVER;
    crew->found_link_full = false;
    crew->first_sender = (crew->first_sender + 1) % count;
    for (unsigned turn = 0; turn < count; turn++) {
        struct member *member = &crew->members[(crew->first_sender + turn) % count];
        if (member == crew->members) {
            deadline = core_poll(member->core);
        } else {
            take_reports(crew, member, CREW_RECORDS_PER_TURN);
            forward_frames(crew, member, CREW_RECORDS_PER_TURN);
        }
    }
    publish_inward(crew);
    return lane_is_empty(&crew->members[0].inward) ? deadline : crew->machine.clock->now_ms;
}

bool hub_has_everyone(const struct crew *crew)
{
    bool has_everyone = crew->greetings == crew->machine.count - 1;
    for (unsigned index = 1; index < crew->machine.count; index++) {
        has_everyone &= !is_owed_a_bulletin(crew, &crew->members[index]);
    }
    return has_everyone;
}

/* While the link is full, frames that wait for it are no work: the link will end the sleep. */
static bool gives_work(struct crew *crew, struct member *member)
{
    return !lane_is_empty(&member->reports) ||
           (!crew->found_link_full && !lane_is_empty(&member->outward)) ||
           (is_owed_anything(crew, member) && lane_reserve(&member->inward, LANE_MAX_RECORD_SIZE));
}

bool hub_may_sleep(struct crew *crew)
{
    if (notices_have_lines(core_broker(crew->members[0].core))) {
        return false; /* they came from the others after its own turn */
    }
    bool awaits_room = false;
    for (unsigned index = 1; index < crew->machine.count; index++) {
        awaits_room |= is_owed_anything(crew, &crew->members[index]);
    }
    bool may_sleep = fabric_arm(crew->members[0].port, awaits_room);
    for (unsigned index = 1; may_sleep && index < crew->machine.count; index++) {
        may_sleep = !gives_work(crew, &crew->members[index]);
    }
    return may_sleep;
}
