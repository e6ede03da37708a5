#include "unit.h"

#include "base/map.h"

TEST(values_outlive_growth)
{
    enum { KEYS = 20000 };
    struct map map = MAP_OF(uint64_t);
    for (uint64_t i = 0; i < KEYS; i++) {
        uint64_t *value = map_put(&map, hash_bytes(0, &i, sizeof i));
        assert_int_equal(*value, 0);
        *value = i + 1;
    }
    assert_int_equal(map.count, KEYS);
    for (uint64_t i = 0; i < 2 * (uint64_t)KEYS; i++) {
        const uint64_t *value = map_get(&map, hash_bytes(0, &i, sizeof i));
        assert_int_equal(value ? *value : 0, i < KEYS ? i + 1 : 0);
    }
    map_clear(&map);
}

TEST(zero_and_keys_that_share_a_slot_are_keys_like_any_other)
{
    struct map map = MAP_OF(int);
    assert_null(map_get(&map, 0));
    for (int i = 0; i < 100; i++)
        *(int *)map_put(&map, (uint64_t)i << 40) = i;
    for (int i = 0; i < 100; i++)
        assert_int_equal(*(int *)map_put(&map, (uint64_t)i << 40), i);
    assert_int_equal(map.count, 100);
    map_clear(&map);
}

TEST(a_cleared_map_can_be_used_again)
{
    struct map map = MAP_OF(int);
    *(int *)map_put(&map, 7) = 1;
    map_clear(&map);
    assert_null(map_get(&map, 7));
    assert_int_equal(*(int *)map_put(&map, 7), 0);
    map_clear(&map);
}

TEST(a_hash_depends_on_every_byte_the_length_and_the_seed)
{
    char bytes[20] = {0};
    const uint64_t plain = hash_bytes(0, bytes, sizeof bytes);
    assert_int_not_equal(hash_bytes(1, bytes, sizeof bytes), plain);
    for (size_t i = 0; i < sizeof bytes; i++) {
        assert_int_not_equal(hash_bytes(0, bytes, i), plain);
        bytes[i] = 1;
        assert_int_not_equal(hash_bytes(0, bytes, sizeof bytes), plain);
        bytes[i] = 0;
    }
    assert_int_equal(hash_bytes(0, bytes, sizeof bytes), plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_outlive_growth),
        cmocka_unit_test(zero_and_keys_that_share_a_slot_are_keys_like_any_other),
        cmocka_unit_test(a_cleared_map_can_be_used_again),
        cmocka_unit_test(a_hash_depends_on_every_byte_the_length_and_the_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
