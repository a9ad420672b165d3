/* A core that has no link and no console of its own. */
#include <assert.h>

#include "kernel/main/crew_state.h"

static_assert(sizeof(struct line_head) + LOG_MAX_LINE_SIZE <= LANE_MAX_RECORD_SIZE, "a line fits");

static uint8_t *reserve_frame(struct link *link)
{
    struct member *member = CONTAINER_OF(link, struct member, link);
    if (member->crew->is_stopping) {
        hub_drain(member->crew, member); /* there may be more resets than the lane holds */
    }
    uint8_t *room = lane_reserve(&member->outward, LINK_MAX_FRAME_SIZE);
    member->found_link_full |= room == NULL;
    return room;
}

static void send_frame(struct link *link, size_t size)
{
    lane_commit(&CONTAINER_OF(link, struct member, link)->outward, RECORD_FRAME, size);
}

static bool relay_line(struct log *log, enum log_level level, struct bytes text)
{
    struct lane *reports = &CONTAINER_OF(log, struct member, log)->reports;
    struct line_head *head = lane_reserve(reports, sizeof *head + text.size);
    if (head == NULL) {
        return false;
    }
    *head = (struct line_head){log->suppressed, level};
    bytes_copy(head + 1, text);
    lane_commit(reports, RECORD_LINE, sizeof *head + text.size);
    return true;
}

void spoke_init(struct member *member)
{
    member->link = (struct link){.reserve = reserve_frame, .send = send_frame};
    memcpy(member->link.address, member->crew->machine.link->address, LINK_ADDRESS_SIZE);
    member->link.finishes_checksums = member->crew->machine.link->finishes_checksums;
    member->log = (struct log){.clock = &member->clock, .relay = relay_line};
}

static void take_record(struct member *member, struct lane_record record)
{
    if (record.kind == RECORD_FRAME) {
        core_receive(member->core, record.content, LINK_UNCHECKED);
    } else if (record.kind == RECORD_VOUCHED_FRAME) {
        core_receive(member->core, record.content, LINK_VOUCHED_FOR);
    } else if (record.kind == RECORD_BULLETIN) {
        net_follow(core_net(member->core), (const void *)record.content.data);
    } else {
        csprng_mix(&member->random, bytes_of_buffer(record.content));
        wipe(record.content.data, record.content.size);
    }
}

void spoke_take_inward(struct member *member)
{
    struct lane_record record;
    for (int i = 0; i < CREW_RECORDS_PER_TURN && lane_peek(&member->inward, &record); i++) {
        take_record(member, record);
        lane_pop(&member->inward);
    }
    if (lane_release(&member->inward)) {
        fabric_note_drained(member->port, 0);
    }
    unsigned index = member->port->mesh.index;
    if (!member->has_served && net_connection_count(core_net(member->core)) > 0) {
        member->has_served = true;
        log_info(index == 0 ? member->crew->machine.log : &member->log,
                 "cores: core %u has its first connection", index);
    }
}

uint64_t spoke_poll(struct member *member)
{
    if (!member->has_greeted) {
        member->has_greeted = lane_push(&member->reports, RECORD_GREETING, BYTES(""));
    }
    member->found_link_full = false;
    spoke_take_inward(member);
    uint64_t deadline = core_poll(member->core);
    bool has_frames = lane_publish(&member->outward);
    if (lane_publish(&member->reports) || has_frames) {
        fabric_note_filled(member->port, 0);
    }
    fabric_press_bells(member->port);
    return lane_is_empty(&member->inward) ? deadline : member->clock.now_ms;
}

bool spoke_may_sleep(struct member *member)
{
    return fabric_arm(member->port, member->found_link_full) && lane_is_empty(&member->inward) &&
           !(member->found_link_full && lane_reserve(&member->outward, LINK_MAX_FRAME_SIZE));
}
