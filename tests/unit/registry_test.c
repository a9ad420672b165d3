/* The registry against a model, and the nonces. */
#include "kernel/ops/registry.h"

#include "cfgformat/account.h"
#include "kernel/ops/nonce.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"

enum {
    NAMES = 12,
    ROOM = 4096
};

#define WHY writer_of(BUFFER_OF((uint8_t[256]){0}))

static const struct bytes letters = BYTES_INIT("abcdefghijkl");

static struct bytes name_of(size_t index)
{
    return bytes_head(bytes_after(letters, index), 1 + index % 3);
}

/* Its password is a number, and 0 stands for no account. */
static struct bytes account_item(size_t index, uint8_t password, uint8_t room[128])
{
    uint8_t secret[ACCOUNT_MAX_SALT_SIZE] = {password};
    struct writer out = writer_of((struct buffer){room, 128});
    account_write(&out, &(struct account){name_of(index), ACCOUNT_PBKDF2_SHA256, 1,
                                          bytes_at(secret, password % 2 ? 12 : 64),
                                          bytes_at(secret, ACCOUNT_VERIFIER_SIZE)});
    return password > 0 ? writer_bytes(&out) : BYTES("");
}

struct model {
    struct config base;
    struct bytes denied[NAMES];
    struct bytes accounts[NAMES];
    uint8_t account_rooms[NAMES][128];
    uint8_t base_passwords[NAMES];

    bool is_denied[NAMES];
    uint8_t passwords[NAMES];
    uint8_t room[ROOM];
    struct bytes registry;
};

static void configure(struct model *model)
{
    size_t count = 0;
    for (size_t i = 0; i < NAMES; i++) {
        model->denied[i] = name_of(i / 4 * 4);
        model->accounts[count] = account_item(i, model->base_passwords[i], model->account_rooms[i]);
        count += model->accounts[count].size > 0;
    }
    model->base.registry_deny = config_make_set(model->denied, NAMES);
    model->base.accounts_file = config_make_set(model->accounts, count);
}

static void amend(struct model *model, struct registry_entry entry, bool adds)
{
    struct writer one = WHY;
    registry_write(&one, entry);
    uint8_t room[ROOM];
    struct writer out = writer_of(BUFFER_OF(room));
    registry_amend(&out, model->registry,
                   adds ? (struct registry_edit){.additions = writer_bytes(&one)}
                        : (struct registry_edit){.removals = writer_bytes(&one)});
    bytes_copy(model->room, writer_bytes(&out));
    model->registry = bytes_at(model->room, out.size);
    struct writer why = WHY;
    assert_true(registry_check(model->registry, &why));
}

static void set_password(struct model *model, size_t index, uint8_t password)
{
    struct writer value = WHY;
    registry_write_mark(&value, &model->base, name_of(index));
    write_bytes(&value, account_item(index, password, (uint8_t[128]){0}));
    amend(model, (struct registry_entry){REGISTRY_ACCOUNT, name_of(index), writer_bytes(&value)},
          true);
    model->passwords[index] = password;
}

static void compare(const struct model *model)
{
    struct bytes *room =
        test_malloc(registry_room_needed(model->registry, &model->base) * sizeof *room + 1);
    struct config config = registry_lay_over(model->registry, &model->base, room);
    size_t account_count = 0;
    for (size_t i = 0; i < NAMES; i++) {
        assert_int_equal(config_set_contains(config.registry_deny, name_of(i)),
                         model->is_denied[i] || i % 4 == 0);
        assert_bytes_equal(account_find(config.accounts_file, name_of(i)),
                           account_item(i, model->passwords[i], (uint8_t[128]){0}));
        account_count += model->passwords[i] > 0;
    }
    assert_int_equal(config.accounts_file.count, account_count);
    test_free(room);
}

TEST(whichever_was_changed_last_holds)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct dice dice = {seed};
        struct model model = {0};
        configure(&model);
        for (uint8_t step = 1; step < 200; step++) {
            size_t index = dice_below(&dice, NAMES);
            uint64_t deed = dice_below(&dice, 4);
            if (deed == 0) {
                model.passwords[index] = model.base_passwords[index] = step;
                configure(&model);
            } else if (deed == 1) {
                set_password(&model, index, dice_percent(&dice, 30) ? 0 : step);
            } else {
                model.is_denied[index] = deed == 2;
                amend(&model, (struct registry_entry){REGISTRY_DENIED, .key = name_of(index)},
                      deed == 2);
            }
            compare(&model);
        }
    }
}

TEST(a_damaged_or_newer_registry_is_refused)
{
    const struct {
        const char *hex;
        const char *complaint;
    } cases[] = {
        {"02", "format 2"},
        {"01 02 01 61 00", "malformed"},
        {"01 04 01 61 0000", "malformed"},
        {"01 02 01 62 0000 02 01 61 0000", "out of order"},
        {"01 02 01 61 0001 00", "malformed"},
        {"01 00 01 61 0000", "serial number"},
        {"01 03 01 61 0000", "account is malformed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct writer why = WHY;
        assert_false(registry_check(HEX(cases[i].hex), &why));
        assert_mentions(writer_bytes(&why), cases[i].complaint);
    }
}

static bool spends(struct nonces *nonces, const uint8_t *nonce, uint64_t now_ms)
{
    struct writer why = WHY;
    return nonce_spend(nonces, bytes_at(nonce, CONTROL_NONCE_SIZE), BYTES("me"), now_ms, 600, &why);
}

TEST(a_nonce_is_spent_once_within_its_life)
{
    struct csprng random = {0};
    csprng_mix(&random, BYTES("a seed of thirty-two bytes or more"));
    struct nonces nonces;
    nonces_init(&nonces, &random);
    uint8_t given[1000][CONTROL_NONCE_SIZE];
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        struct writer out = writer_of(BUFFER_OF(given[i]));
        nonce_write(&out, &nonces, BYTES("me"), 5000);
    }
    assert_false(spends(&nonces, given[0], 605001));
    assert_true(spends(&nonces, given[0], 605000)); /* however many were given out since */
    for (size_t bit = 0; bit < 8 * CONTROL_NONCE_SIZE; bit++) {
        given[1][bit / 8] ^= 1 << bit % 8;
        assert_false(spends(&nonces, given[1], 6000));
        given[1][bit / 8] ^= 1 << bit % 8;
    }
    bool is_spent[COUNT_OF(given)] = {true};
    struct dice dice = {1};
    for (size_t step = 0; step < 2 * COUNT_OF(given) - 100; step++) {
        size_t index = step / 2 + dice_below(&dice, 40);
        assert_int_equal(spends(&nonces, given[index], 6000), !is_spent[index]);
        is_spent[index] = true;
    }
    for (size_t i = 0; i < COUNT_OF(given) / 2; i++) {
        assert_false(spends(&nonces, given[i], 6000));
    }
}
