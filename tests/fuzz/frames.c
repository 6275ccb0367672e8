/* A request to the probe. All that a sound one holds lies within it. */
#include "fuzz.h"

#include "probe/launch.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    (void)arena;
    Frame frame = {(unsigned char *)text, length};
    Launch launch;
    if (launch_decode(&launch, &frame)) {
        size_t total = strlen(launch.directory) + strlen(launch.input) + strlen(launch.output) + strlen(launch.errors);
        const char **lists[] = {launch.folders, launch.arguments, launch.settings};
        for (size_t i = 0; i < COUNT_OF(lists); i++)
            for (const char **word = lists[i]; *word; word++) total += strlen(*word);
        REQUIRE(total < length);
    }
    launch_free(&launch);
}
