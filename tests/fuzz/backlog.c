/* A backlog's records come to an end, and one that is read gives the same trials when it is written and read again. */
#include "fuzz.h"

#include "store/attempt_record.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    const Buffer records = {(char *)text, length};
    CaseTrial *trials = NULL, *copies = NULL;
    for (size_t offset = 0, count; (count = attempt_record_read(&records, &offset, 0, arena, &trials));) {
        REQUIRE(offset <= length && attempt_is_plain(trials, count));
        Buffer again = {0};
        attempt_record_write(&again, trials, count, 0, trials->trial->log);
        REQUIRE(attempt_record_read(&again, &(size_t){0}, 0, arena, &copies) == count);
        for (size_t i = 0; i < count; i++)
            REQUIRE(copies[i].owner->row == trials[i].owner->row &&
                    copies[i].trial->sample_count == trials[i].trial->sample_count);
        buffer_free(&again);
    }
}
