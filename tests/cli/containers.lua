--- Benchmarks in containers, and commands that do not do what they seem to.
local json = require "tare.json"
local t = require "sandbox"

local MIB = 1 << 20

--- The work says whether it sees the container's variable, and takes memory and CPU time that must be counted.
local function expect_measured(box, wrap)
  box:write(
    "work.py",
    [[
    import json, os, time
    held = b"x" * (200 << 20)
    while time.process_time() < 0.4:
        pass
    with open(os.environ["TARE_METRICS"], "w") as out:
        json.dump({"name": "inside", "value": int(os.environ["INSIDE"])}, out)
  ]]
  )
  local recipe = { trials = 1, wrap = wrap, benchmarks = { A = { methods = { m = "/usr/bin/python3 work.py" } } } }
  local result = box:run(json.encode(recipe))
  local metrics = result.cases[1].metrics
  t.same(metrics.inside.max, 1)
  assert(metrics.peak_memory.max > 200 * MIB and metrics.user_time.max + metrics.system_time.max >= 0.39)
  t.lacks(result.run.warnings, "outside")
  t.lacks(result.cases[1].warnings, "running")
end

t.test("a benchmark under bubblewrap is measured", function(box)
  t.needs("bubblewrap, and leave to make namespaces", "bwrap --ro-bind / / true")
  local wrap = "bwrap --ro-bind / / --dev /dev --bind {{tare.root}} {{tare.root}} --unshare-all --setenv INSIDE 1"
  expect_measured(box, wrap)
end)

t.test("a benchmark under Apptainer is measured", function(box)
  box:needs "apptainer"
  t.needs("leave to make namespaces", "unshare --user --mount true")
  -- The image is a folder that borrows this machine's programs.
  box:sh "mkdir image; cd image; mkdir usr etc dev proc sys tmp; for name in bin lib lib64; do ln -s usr/$name; done"
  box:sh "touch image/etc/passwd image/etc/group"
  expect_measured(box, "apptainer exec --userns --bind /usr --env INSIDE=1 image")
end)

local function warnings_of(box, command, settings)
  box:sh "mkdir -p bin; for name in docker gcloud kubectl ssh; do ln -sf /bin/true bin/$name; done"
  box.env.PATH = box:path "bin" .. ":" .. box.env.PATH
  local class = settings or {}
  class.methods = { m = { run = command } }
  return box:run(json.encode { trials = 1, benchmarks = { A = class } }).run.warnings
end

t.test("a command that hands its work to a daemon is warned of", function(box)
  for _, command in ipairs { "docker run --rm image", "cd . && docker compose run app", { "kubectl", "exec", "pod" } } do
    t.holds(warnings_of(box, command), "outside the trial's processes")
  end
  t.holds(warnings_of(box, "true", { wrap = "docker exec box" }), "`docker exec` has its work done outside")
  for _, command in ipairs { "true && timeout 5 ssh host true", "gcloud compute ssh host" } do
    t.holds(warnings_of(box, command), "`ssh` has its work done outside")
  end
  t.lacks(warnings_of(box, "echo --protocol ssh --fast"), "outside")
  t.lacks(warnings_of(box, "echo my-docker run", { setup = "docker run image" }), "outside")
end)

t.test("a value that a second shell would read as code is warned of, and the safe form is safe", function(box)
  local function matrix() return { matrix = { p = { "true", "$(touch ran)" } } } end
  for _, command in ipairs {
    "sh -c 'echo {{p}}'",
    'true; /bin/bash -eo pipefail -c "echo \\"a\\" {{p}}"',
    "true; /bin/bash -e -o pipefail -c 'echo {{p}}'",
    { "sh", "-ec", "echo {{p}}" },
    "bash +x -c -e \\\n 'echo {{p}}'",
    "flock lock -c 'echo {{p}}'",
    "eval echo {{p}}",
    "ssh host echo {{p}}",
    "echo echo {{p}} | sh",
    "printf '%s\\n' 'echo {{p}}' | env A=1 /bin/bash -eo pipefail > out",
    "sh <<END\necho {{p}}\nEND",
    "bash -e <<-'END' > out\n\ttrue\n\techo {{p}}\n\tEND\n",
    "ssh host <<END\necho {{p}}\nEND",
  } do
    t.holds(warnings_of(box, command, matrix()), "{{p}} stands in the script", [[sh -c 'echo "$1"' sh {{p}}]])
  end
  local script = "sh -c 'echo {{p}}; sleep 60'"
  for key, value in pairs { wrap = "sh -c 'echo {{p}}' sh", service = { run = script, ready = "true" } } do
    local class = matrix()
    class[key] = value
    t.holds(warnings_of(box, "true", class), "{{p}} stands in the script")
  end
  box:sh "rm ran"
  t.lacks(warnings_of(box, "echo --mode eval --prompt {{p}}", matrix()), "second shell")
  box:write("script", "cat")
  for _, command in ipairs {
    [[sh -c 'echo "$1"' sh {{p}}]],
    "echo {{p}} | cat",
    "sh -c 'echo {{trial}}'",
    "echo a {{p}} | sh script",
    "echo a {{p}} | sh -c cat",
    "echo a {{p}} | sha256sum",
    "sh script <<END\na {{p}}\nEND",
    "sh <<END\nEND\necho a {{p}}",
  } do
    t.lacks(warnings_of(box, command, matrix()), "second shell")
  end
  assert(not box:has "ran")
  t.lacks(warnings_of(box, "sh -c '{{p}}'", matrix()), "second shell")
end)

t.finish()
