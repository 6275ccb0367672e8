#include "base/file.h"
#include "cli/cli.h"

static int run(Invocation *invocation) {
    const char **words = value_to_words(invocation->arena, invocation->words);
    bool is_code = flag_text(invocation, "execute");
    Script *script = invocation_script(invocation);
    if (!is_code) script_set_directory(script, path_directory(invocation->arena, words[0]));
    return script_run(script, is_code ? "(command line)" : words[0], is_code ? words[0] : NULL, words + 1);
}

static const Flag FLAGS[] = {{"execute", 'e', TAKES_NOTHING, NULL, "SCRIPT is the code itself, not a file"}, {0}};

const Subcommand LUA_COMMAND = {
    .name = "lua",
    .usage = "SCRIPT [ARG...]",
    .summary = "Run a Lua script, with tare's modules at hand",
    .details = "The script gets its arguments as `...` and in `arg`. An error in it is exit 1.\n",
    .examples = "  tare lua nightly.lua main\n"
                "  tare lua -e 'print(require(\"tare.store\").result().run.status)'\n",
    .flags = {FLAGS},
    .min_words = 1,
    .max_words = SIZE_MAX,
    .passes_rest = true,
    .run = run,
};
