/* The subscription index and the retained store, against the plainest reading of section 4.7. */
#include "cfgformat/topic.h"
#include "kernel/access/filter.h"
#include "kernel/broker/retained.h"
#include "kernel/broker/session.h"
#include "tests/unit/dice.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

enum {
    POPULATION = 200
};

static struct rig rig;

struct name {
    char text[64];
};

static bool matches_plainly(const char *filter, const char *topic)
{
    if (*topic == '$' && (*filter == '+' || *filter == '#')) {
        return false;
    }
    for (; *filter != '#' && !(*topic == '\0' && strcmp(filter, "/#") == 0); filter++) {
        if (*filter == '+') {
            topic += strcspn(topic, "/");
        } else if (*filter != *topic++) {
            return false;
        } else if (*filter == '\0') {
            break;
        }
    }
    return true;
}

static struct name random_name(struct dice *dice, bool wildcards)
{
    static const char *const levels[] = {"a", "ab", "", "$s", "a!", "+", "+", "#"};
    struct name name = {0};
    struct writer out = writer_of(BUFFER_OF(name.text));
    write_string(&out, dice_percent(dice, 10) ? "///////////////" : "");
    for (size_t left = 1 + dice_below(dice, 4); left > 0; left--) {
        size_t choices = !wildcards ? 5 : left > 1 ? 7 : 8;
        write_format(&out, "%s%s", levels[dice_below(dice, choices)], left > 1 ? "/" : "");
    }
    return out.size > 0 ? name : random_name(dice, wildcards);
}

static void count_visit(void *context, const struct subscription *subscription)
{
    ((unsigned *)context)[subscription->qos]++;
}

/* Its identity is part of many filters: as a level, within one, or across two. */
static struct session *random_session(struct dice *dice)
{
    static const char *const identities[] = {"a", "ab", "b", "a/a", "/", "nowhere", ""};
    struct bytes identity = bytes_of_string(identities[dice_below(dice, COUNT_OF(identities))]);
    struct session *session = heap_allocate(&rig.heap, sizeof *session + identity.size);
    session->identity_size = identity.size;
    bytes_copy(session->names, identity);
    return session;
}

static void subscribe(struct subscriptions *index, struct session *session, const char *text,
                      uint8_t number)
{
    struct bytes filter = bytes_of_string(text);
    assert_null(subscriptions_find(index, &session->subscriptions, filter));
    struct subscription *added = subscriptions_add_for(index, session, filter);
    added->qos = number;
    assert_ptr_equal(added->session, session);
    struct stem_room room;
    assert_bytes_equal(subscription_stem(added, &room), topic_filter_stem(filter));
}

TEST(the_index_visits_each_matching_subscription_once)
{
    rig_init(&rig, 8 << 20);
    struct dice dice = {1};
    struct subscriptions index;
    subscriptions_init(&index, &rig.heap, (struct siphash_key){{1}});
    struct name filters[POPULATION];
    struct session *sessions[POPULATION] = {0};
    for (unsigned round = 0; round < 10000; round++) {
        size_t chosen = dice_below(&dice, POPULATION);
        if (sessions[chosen] != NULL) {
            struct subscription **list = &sessions[chosen]->subscriptions;
            struct name other = random_name(&dice, true);
            assert_ptr_equal(subscriptions_find(&index, list, bytes_of_string(other.text)),
                             strcmp(other.text, filters[chosen].text) == 0 ? list : NULL);
            struct bytes filter = bytes_of_string(filters[chosen].text);
            subscriptions_remove(&index, subscriptions_find(&index, list, filter));
            heap_free(&rig.heap, sessions[chosen]);
            sessions[chosen] = NULL;
        } else {
            filters[chosen] = random_name(&dice, true);
            sessions[chosen] = random_session(&dice);
            subscribe(&index, sessions[chosen], filters[chosen].text, chosen);
        }
        struct name topic = random_name(&dice, false);
        unsigned visits[POPULATION] = {0};
        subscriptions_match(&index, bytes_of_string(topic.text), count_visit, visits);
        for (size_t i = 0; i < POPULATION; i++) {
            assert_int_equal(visits[i],
                             sessions[i] != NULL && matches_plainly(filters[i].text, topic.text));
        }
    }
    for (size_t i = 0; i < POPULATION; i++) {
        if (sessions[i] != NULL) {
            subscriptions_remove(&index, &sessions[i]->subscriptions);
            heap_free(&rig.heap, sessions[i]);
        }
    }
    rig_destroy(&rig);
}

TEST(a_filter_matches_on_either_side_of_a_loners_longest)
{
    rig_init(&rig, 8 << 20);
    struct dice dice = {4};
    struct subscriptions index;
    subscriptions_init(&index, &rig.heap, (struct siphash_key){{1}});
    char text[300] = {0};
    for (size_t size = 3; size < sizeof text; size++) {
        memset(text, 'x', size - 2);
        bytes_copy(text + size - 2, BYTES("ab"));
        struct session *session = random_session(&dice);
        subscribe(&index, session, text, 0);
        assert_int_equal(session->subscriptions->is_loner, size <= sizeof(struct stem_room));
        unsigned visits = 0;
        subscriptions_match(&index, bytes_at(text, size), count_visit, &visits);
        subscriptions_match(&index, bytes_at(text, size - 1), count_visit, &visits);
        assert_int_equal(visits, 1);
        subscriptions_remove(&index, &session->subscriptions);
        heap_free(&rig.heap, session);
    }
    rig_destroy(&rig);
}

TEST(a_filter_covers_another_only_if_it_matches_all_its_topics)
{
    struct dice dice = {2};
    unsigned covered = 0;
    for (unsigned round = 0; round < 200000; round++) {
        struct name outer = random_name(&dice, true);
        struct name inner = random_name(&dice, true);
        struct name topic = random_name(&dice, false);
        struct bytes rule = bytes_of_string(outer.text);
        bool matches = matches_plainly(outer.text, topic.text);
        assert_int_equal(filter_covers(rule, bytes_of_string(topic.text), NULL), matches);
        if (filter_covers(rule, bytes_of_string(inner.text), NULL) &&
            matches_plainly(inner.text, topic.text)) {
            assert_true(matches);
            covered++;
        }
    }
    assert_true(covered > 100);
}

static size_t count_walk(struct retained *store, const char *filter)
{
    size_t count = 0;
    struct retained_walk walk = retained_walk_begin(store);
    for (struct message *found;
         retained_walk_step(store, &walk, bytes_of_string(filter), &found);) {
        count += found != NULL;
    }
    retained_walk_end(store, &walk);
    return count;
}

TEST(a_walk_finds_each_matching_retained_message_once)
{
    rig_init(&rig, 8 << 20);
    struct dice dice = {3};
    struct retained store;
    struct messages messages = {.heap = &rig.heap};
    retained_init(&store, &messages, (struct siphash_key){{2}}, 0);
    static struct name topics[POPULATION];
    for (unsigned round = 0; round < 3000; round++) {
        struct name *chosen = &topics[dice_below(&dice, POPULATION)];
        struct name fresh = random_name(&dice, false);
        struct name filter = random_name(&dice, true);
        retained_remove(&store, bytes_of_string(chosen->text));
        struct mqtt_publish publish = {.topic = bytes_of_string(fresh.text)};
        struct message *message = message_create(&messages, &publish, 0);
        assert_true(retained_store(&store, message, bytes_of_string(filter.text)));
        message_release(&messages, message);

        *chosen = fresh;
        size_t expected = 0;
        for (struct name *each = topics; each < topics + POPULATION; each++) {
            if (each != chosen && strcmp(each->text, fresh.text) == 0) {
                *each = (struct name){0};
            }
            expected += each->text[0] != '\0' && matches_plainly(filter.text, each->text);
        }
        assert_int_equal(count_walk(&store, filter.text), expected);
    }
    retained_destroy(&store);
    assert_int_equal(store.bytes, 0);
    rig_destroy(&rig);
}
