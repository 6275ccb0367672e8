--- Downloads, archives, repositories and the cache, against servers on loopback.
local process = require "tare.process"
local t = require "sandbox"

local WEB = process.quote { "python3", t.source .. "/tests/support/web.py" }
local BASE = "http://127.0.0.1:{{env.PORT}}"
local BODY = ("0123456789"):rep(750)

local function recipe(box, data, command)
  box:write("tare.yaml", ("trials: 1\ndata: %s\nbenchmarks: {A: {methods: {m: '%s'}}}"):format(data, command))
end

local function digest(box, kind, path) return box:sh(kind .. "sum " .. path):match "%x+" end
local function requests(box, pattern) return select(2, box:read("requests"):gsub(pattern, "")) end

t.test("a download outlasts breaks, refusals, stalls and a server without ranges", function(box)
  box:write("www/f.bin", BODY)
  for how, part in pairs { breaks = "bytes=7000-", busy = "GET", stalls = "GET", restarts = "bytes=1000-" } do
    recipe(
      box,
      ('{d: {url: "%s/%s/f.bin", timeout: 1}}'):format(BASE, how),
      "cp {{data.d}} got; basename {{data.d}} > name"
    )
    box:with_server(WEB, "rm -f got; tare run")
    t.same({ box:read "got", box:read "name" }, { BODY, "f.bin\n" })
    t.holds(box:read "requests", part)
    t.holds(box.last.stderr, "sha256: " .. digest(box, "sha256", "got"))
  end
end)

t.test("parts are joined only if they are of one version, and until the file is whole", function(box)
  local newer = ("abcdefghij"):rep(750)
  box:write("www/f", BODY)
  box:write("www/f.new", newer)
  for how, want in pairs { changes = newer, untagged = newer, capped = BODY } do
    recipe(box, ('{d: {url: "%s/%s/f", retries: 1}}'):format(BASE, how), "cp {{data.d}} got")
    box:with_server(WEB, "rm -f got; tare run")
    t.same(box:read "got", want)
  end
  box:write("www/f.new", BODY)
  recipe(box, ('{d: {url: "%s/untagged/f", md5: %s}}'):format(BASE, digest(box, "md5", "www/f")), "true")
  box:with_server(WEB, "rm requests; tare run")
  t.same(requests(box, "GET"), 2) -- a checksum vouches for the join
end)

t.test("data that another run is using is not replaced", function(box)
  box:sh "mkdir www; echo hi > f; tar cf www/a.tar f"
  local command = "mkdir inner || exit 0; echo mine >> FILE; tare run 2> refusal; echo $? > got; tail -c 5 FILE >> got"
  for extract, file in pairs { no = "{{data.d}}", yes = "{{data.d}}/f" } do
    recipe(box, ('{d: {url: "%s/ok/a.tar", extract: %s}}'):format(BASE, extract), (command:gsub("FILE", file)))
    box:with_server(WEB, "rm -rf inner; tare run; tare run")
    t.same(box:read "got", "3\nmine\n")
    t.holds(box:read "refusal", "another run is using it")
    t.holds(box.last.stderr, "was altered")
  end
end)

t.test("files download side by side, once, however many runs want them", function(box)
  box:write("www/a", "a")
  box:write("www/b", "b")
  local pinned = ('a: {url: "%s/together/a", md5: %s}'):format(BASE, digest(box, "md5", "www/a"))
  recipe(box, ('{%s, b: "%s/together/b"}'):format(pinned, BASE), "printf $(cat {{data.a}} {{data.b}}) >> got")
  box:with_server(WEB, "tare run & a=$!; tare run & b=$!; tare run; wait $a; wait $b; tare run --offline")
  t.same({ box:read "got", requests(box, "GET") }, { "abababab", 2 })
end)

t.test("wrong or altered bytes are never used", function(box)
  box:write("www/f", BODY)
  local pin = digest(box, "sha256", "www/f")
  recipe(
    box,
    ('{d: {url: "%s/ok/f?token=hush", sha256: %s}}'):format(BASE, pin),
    "cat {{data.d}} > got; echo x >> {{data.d}}"
  )
  box:write("www/f", "sign in")
  box:with_server(WEB, "tare run", 3)
  t.holds(box.last.stderr, "/ok/f has the sha256", pin, "hint")
  t.lacks(box.last.stderr, "hush")
  assert(not box:has "got")
  box:write("www/f", BODY)
  box:with_server(WEB, "tare run; tare run")
  t.holds(box.last.stderr, "was altered")
  t.same(box:read "got", BODY)
  t.holds(box:sh("PORT=1 tare run --offline 2>&1", 3), "was altered", "without --offline")
  t.lacks(box.last.stdout, "fetched again")
  t.holds(box:sh("TARE_CACHE=empty PORT=1 tare run --offline 2>&1", 3), "not in the cache")
  box:with_server(WEB, "rm www/f; tare run", 3)
  t.holds(box.last.stderr, "answered 404")
end)

t.test("archives keep their top folder, and stay inside their own", function(box)
  box:sh "mkdir -p set/sub; echo hi > set/sub/f; ln -s sub/f set/link; tar czf a.tgz set; python3 -m zipfile -c a.zip set; xz -k set/sub/f"
  local command = "cat {{data.t}}/set/link {{data.z}}/set/sub/f {{data.x}}/f >> got; echo no > {{data.t}}/set/sub/f"
  recipe(
    box,
    '{t: {url: a.tgz, extract: true}, z: {url: "file://{{env.HOME}}/a.zip", extract: true}, x: {url: set/sub/f.xz, extract: yes}}',
    command
  )
  box:sh "tare run; tare run"
  t.same(box:read "got", ("hi\n"):rep(6))
  recipe(box, "{d: {url: bad.tar, extract: true}}", "touch ran")
  for _, making in ipairs {
    "tar cPf bad.tar --transform 's,^,../../../../,' set/sub/f",
    'tar cPf bad.tar "$PWD/set/sub/f"',
    'mkdir away; ln -s "$PWD/away" out; tar cf bad.tar out set/sub/f --transform s,^set/sub,out,',
    "tar cf bad.tar out set/link --transform s,^set/,out/,",
    "ln set/sub/f twin; touch away/f; tar cf bad.tar out set/sub/f twin --transform s,^set/sub,out,RS",
    "mkfifo fifo; tar cf bad.tar fifo",
    "echo plain > bad.tar",
    "head -c 100 a.tgz > bad.tar",
  } do
    t.holds(box:sh(making .. "; tare run 2>&1", 3), "cannot unpack")
  end
  t.same({ box:has "ran", box:sh "ls away; stat -c %h away/f" }, { false, "f\n1\n" })
end)

t.test("an archive's links may lead anywhere", function(box)
  box:sh "mkdir -p env/bin env/lib; echo hi > env/lib/x; ln -s ../lib/../lib/x env/bin/y; ln -s /bin/cat env/bin/cat"
  box:sh "tar czf env.tgz env"
  recipe(box, "{d: {url: env.tgz, extract: true}}", "cd {{data.d}}/env/bin; ./cat y >> ~/got")
  box:sh "tare run; tare run; tare gc --older-than 0s; test -x /bin/cat"
  t.same(box:read "got", "hi\nhi\n")
end)

t.test("a file that was added to an archive takes the place of an earlier link", function(box)
  box:sh "echo old > target; ln -s target name; tar cf a.tar target name; rm name; echo new > name; tar rf a.tar name"
  recipe(box, "{d: {url: a.tar, extract: true}}", "cd {{data.d}}; cat name target > ~/got")
  box:sh "tare run"
  t.same(box:read "got", "new\nold\n")
end)

t.test("gs:// and hf:// give objects and paged folders, and a token stays with its host", function(box)
  for _, name in ipairs { "set/a", "set/sub/b c", "settle" } do
    box:write("www/" .. name, name .. ";")
  end
  for _, root in ipairs { "gs://bucket", "hf://owner/model@v1" } do
    local where = ('endpoint: "%s"'):format(BASE)
    recipe(
      box,
      ('{one: {url: "%s/settle", %s}, all: {url: "%s/set", %s}}'):format(root, where, root, where),
      "cd {{data.all}}; cat {{data.one}} $(find . -name a) sub/* > ~/got; ls >> ~/got"
    )
    box:with_server(WEB, "GOOGLE_OAUTH_ACCESS_TOKEN=gtok HF_TOKEN=htok tare run")
    t.holds(box:read "got", "settle;set/a;set/sub/b c;a\n")
  end
  t.holds(box:read "requests", "Bearer gtok", "/resolve/v1/settle None Bearer htok", "GET /ok/settle None None")
  t.same({ requests(box, "/ok/[^\n]*Bearer"), box:sh "grep -rl 'gtok\\|htok' ws cache; true" }, { 0, "" })
end)

t.test("an endpoint gets neither gcloud's token nor a key that is commented out", function(box)
  box:write("www/f", "hi")
  box:write("bin/gcloud", "#!/bin/sh\necho personal")
  box:write(
    ".aws/credentials",
    [[
    #[default]
    #aws_access_key_id = older
    [default]
    # aws_access_key_id = old [retired]
      ; aws_session_token = old
    aws_access_key_id = live
    aws_secret_access_key = secret
  ]]
  )
  local where = ('endpoint: "%s"'):format(BASE)
  recipe(box, ('{g: {url: "gs://b/f", %s}, s: {url: "s3://ok/f", %s}}'):format(where, where), "true")
  box:with_server(
    WEB,
    [[chmod +x bin/gcloud; unset GOOGLE_OAUTH_ACCESS_TOKEN CLOUDSDK_AUTH_ACCESS_TOKEN
    unset AWS_ACCESS_KEY_ID AWS_PROFILE AWS_SHARED_CREDENTIALS_FILE; PATH="$PWD/bin:$PATH" tare run]]
  )
  t.holds(box:read "requests", "GET /storage/v1/b/b/o/f None None", "Credential=live/")
  t.lacks(box:read "requests", "security-token")
end)

local STORE_VARIABLES = [[AWS_ACCESS_KEY_ID AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE
  AWS_REGION AWS_DEFAULT_REGION AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3 HF_TOKEN HUGGING_FACE_HUB_TOKEN HF_TOKEN_PATH HF_HOME
  HF_ENDPOINT XDG_CACHE_HOME]]

local function forget_own_logins(box)
  for name in STORE_VARIABLES:gmatch("%S+") do
    box.env[name] = ""
  end
end

--- The request for the object at an address. No request is sent: each would get `answer`.
local function request_for(box, url, answer)
  return box:lua(([[
    require("tare.http").request = function() return %s end
    local bucket, key = require("tare.buckets").open(%q, {})
    bucket.list("", function() end)
    return bucket.object(key)
  ]]):format(answer or '{ status = 200, headers = {}, body = "[]" }', url))
end

t.test("hf:// takes every type of repository, and revisions with slashes", function(box)
  forget_own_logins(box)
  box:write("www/f", "hi")
  local addresses = {
    ["models/owner/model/f"] = "/owner/model/resolve/main/f",
    ["spaces/owner/app@refs/pr/3/f"] = "/spaces/owner/app/resolve/refs%2Fpr%2F3/f",
    ["datasets/owner/set@refs/convert/parquet/f"] = "/datasets/owner/set/resolve/refs%2Fconvert%2Fparquet/f",
    ["datasets/owner/set@my%2Fbranch/f"] = "/datasets/owner/set/resolve/my%2Fbranch/f",
  }
  local data = {}
  for address in pairs(addresses) do
    table.insert(data, ('d%d: "hf://%s"'):format(#data, address))
  end
  recipe(box, "{" .. table.concat(data, ", ") .. ', all: "hf://spaces/owner/app@v1"}', "true")
  box:with_server(WEB, "HF_ENDPOINT=http://127.0.0.1:$PORT tare run")
  for _, path in pairs(addresses) do
    t.holds(box:read "requests", "GET " .. path .. " ")
  end
  t.holds(box:read "requests", "GET /api/spaces/owner/app/tree/v1 ")
  recipe(box, '{d: "hf://buckets/owner/name/f"}', "true")
  t.holds(box:sh("HF_ENDPOINT=http://127.0.0.1:1 tare run 2>&1", 3), "not its buckets")
end)

t.test("hf:// finds its token where the Hub's library does, and warns of a file that needs Xet", function(box)
  forget_own_logins(box)
  for _, place in ipairs {
    { "HOME", box.dir, ".cache/huggingface/token" },
    { "XDG_CACHE_HOME", box:path "xdg", "xdg/huggingface/token" },
    { "HF_HOME", "~/hub", "hub/token" },
    { "HF_TOKEN_PATH", "$HOME/secret", "secret" },
  } do
    box.env[place[1]] = place[2]
    box:write(place[3], "of-" .. place[1] .. "\n")
    t.same(request_for(box, "hf://o/m/f").headers.Authorization, "Bearer of-" .. place[1])
  end
  request_for(
    box,
    "hf://o/m/f",
    [[{ status = 200, headers = {}, body = '[{"type": "file", "path": "big", "size": 6e10}]' }]]
  )
  t.holds(box.last.stderr, "big is over 50 GB", "Xet")
end)

t.test("a 429 is waited out for as long as its RateLimit says", function(box)
  box:write("www/f", "hi")
  recipe(box, ('{d: {url: "%s/limited/f", retries: 1}}'):format(BASE), "cp {{data.d}} got")
  box:with_server(WEB, "tare run")
  t.same({ box:read "got", requests(box, "GET") }, { "hi", 2 })
end)

t.test("s3:// goes to the bucket's own region, and names it where an endpoint does not serve it", function(box)
  forget_own_logins(box)
  box.env.AWS_REGION = "us-west-2"
  local moved = '{ status = 200, headers = { ["x-amz-bucket-region"] = "eu-north-1" }, body = "" }'
  local request = request_for(box, "s3://b/f", moved)
  t.same({ request.url, request.aws }, { "https://s3.eu-north-1.amazonaws.com/b/f", "eu-north-1" })
  recipe(box, ('{d: {url: "s3://moved/f", endpoint: "%s"}}'):format(BASE), "true")
  box:with_server(WEB, "tare run", 3)
  t.holds(box.last.stderr, "in the region eu-north-1")
end)

t.test("s3:// reads a profile from ~/.aws/config too, and warns of one that gives it no keys", function(box)
  forget_own_logins(box)
  box:write(
    ".aws/config",
    [[
    [default]
    region = ap-south-1
    [profile  "lab"]
    aws_access_key_id = configured
    aws_secret_access_key = secret
    aws_session_token = session
    s3 =
      region = nested
    region = eu-west-3
    endpoint_url = http://127.0.0.1:1
    [profile company]
    sso_session = work
  ]]
  )
  local request = request_for(box, "s3://b/f")
  t.same({ request.aws, request.user, box.last.stderr }, { "ap-south-1", nil, "" })
  box.env.AWS_PROFILE = "lab"
  request = request_for(box, "s3://b/f")
  t.same({ request.url, request.aws, request.user }, { "http://127.0.0.1:1/b/f", "eu-west-3", "configured" })
  box:write(".aws/credentials", "[lab]\naws_access_key_id = own\naws_secret_access_key = other\n")
  request = request_for(box, "s3://b/f")
  t.same({ request.user, request.password, request.headers["x-amz-security-token"] }, { "own", "other" })
  for profile, cause in pairs { company = "through `sso_session`", absent = "in neither" } do
    box.env.AWS_PROFILE = profile
    t.same(request_for(box, "s3://b/f").user, nil)
    t.holds(box.last.stderr, "anonymous", cause)
  end
end)

t.test("s3:// against MinIO", function(box)
  box:needs "minio"
  recipe(
    box,
    '{one: "s3://bkt/set/a&b +=.txt", all: s3://bkt/set}',
    "cat {{data.one}} > got; find {{data.all}} -type f | wc -l >> got"
  )
  box:with_server(
    t.server "minio",
    [[
    s3() { curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u testkey:testsecret -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"; }
    export AWS_ENDPOINT_URL=http://127.0.0.1:$PORT AWS_ENDPOINT_URL_S3= AWS_ACCESS_KEY_ID=testkey AWS_SESSION_TOKEN= AWS_REGION=us-east-1
    echo hi > hi; s3 -X PUT $AWS_ENDPOINT_URL/bkt; s3 -T hi $AWS_ENDPOINT_URL/bkt/set/a%26b%20%2B%3D.txt
    s3 -T hi $AWS_ENDPOINT_URL/bkt/settle; s3 -Z --no-progress-meter -T hi "$AWS_ENDPOINT_URL/bkt/set/sub/[1-1001]"
    if AWS_SECRET_ACCESS_KEY=wrong tare run 2> refusal; then exit 9; fi
    AWS_SECRET_ACCESS_KEY=testsecret tare run
  ]]
  )
  t.same(box:read "got", "hi\n1002\n")
  t.holds(box:read "refusal", "403", "credentials")
end)

t.test("a repository at a branch, a tag or a commit, and a build in it", function(box)
  local first = box
    :sh("git init -qb main src; cd src; echo 1 > f; git add f; git commit -qm 1; git tag -am t v1; git rev-parse HEAD")
    :match "%x+"
  box:sh "cd src; echo 2 > f; git commit -qam 2"
  local text = [[
    trials: 1
    vars: {ref: main}
    repos: {r: {url: ./src, ref: "{{ref}}"}}
    build: cp {{repos.r}}/f built
    benchmarks: {A: {methods: {m: "cat built >> got; echo edited > {{repos.r}}/f"}}}
  ]]
  for _, ref in ipairs { "v1", first, first:sub(1, 8) } do
    t.same(box:run(text, { "--set", "ref=" .. ref }).run.environment.repos.r.commit, first)
  end
  box:run(text)
  box:sh "cd src; echo 3 > f; git commit -qam 3; cd ..; tare run --offline; tare run; tare run --dry-run --set ref=absent; tare list --set ref=absent"
  t.same(box:read "got", "1\n1\n1\n2\n2\n3\n")
  t.holds(box:tare({ "run", "--set", "ref=absent", code = 3 }).stderr, "src", "absent")
  t.lacks(box.last.stderr, "password")
  box:write("tare.yaml", "build: echo no compiler; exit 2\nbenchmarks: {A: {methods: {m: touch ran}}}")
  t.holds(box:tare({ "run", code = 3 }).stderr, "no compiler", "tare.yaml:1:8", "exited with code 2")
end)

t.test("edits in a submodule are undone, and only runs that share a checkout are warned", function(box)
  box:write(".gitconfig", '[protocol "file"]\nallow = always\n')
  box:sh [[git init -q sub; cd sub; echo 1 > f; git add f; git commit -qm 1; cd ..
    git init -qb main top; cd top; git submodule -q add "$HOME/sub"; git commit -qm 1; git branch old
    git config -f .gitmodules submodule.sub.ignore dirty; git commit -qam 2]]
  local text = [[
    trials: 1
    vars: {ref: main}
    repos: {r: {url: ./top, ref: "{{ref}}"}, again: {url: ./top, ref: "{{ref}}"}}
    benchmarks: {A: {methods: {m: "%s"}}}
  ]]
  for _ = 1, 2 do
    box:run(text:format "cat {{repos.r}}/sub/f >> got; echo edited > {{repos.r}}/sub/f")
    t.lacks(box.last.stderr, "checkout")
  end
  t.same(box:read "got", "1\n1\n")
  box:run(text:format "[ -e same ] || { tare run 2> same; tare run --set ref=old 2> other; }")
  t.holds(box:read "same", "warning: another run is using the checkout")
  t.lacks(box:read "other", "checkout")
end)

t.test("gc removes old logs and cache entries, but not results or what is in use", function(box)
  box:sh "echo hi > f; tar cf a.tar f"
  recipe(box, "{d: {url: a.tar, extract: true}}", "tare gc --older-than 0; cat {{data.d}}/f")
  local log = box:result({ "run" }).cases[1].trials[1].log
  box:sh "mkdir cache/data/mine; tare gc; tare gc --max-size 1 --dry-run"
  t.holds(box:read(log), "hi")
  t.holds(box:sh "tare gc --max-size 1", "logs of 1 run(s)", "1 cache entries")
  t.same({ box:has(log), box:has "cache/data/mine", #box:lines { "runs" } }, { false, true, 2 })
  box:tare { "gc", "--results", code = 2 }
  box:tare { "gc", "--results", "--older-than", "0" }
  t.same(box:lines { "runs" }, {})
end)

t.test("tare.http", function(box)
  box:write(
    "post.lua",
    [[
    local request = { url = "http://127.0.0.1:" .. os.getenv "PORT" .. "/x/y", method = "POST", body = "a\0b", headers = { ["X-Sent"] = "v" } }
    local answer = require("tare.http").request(request)
    request.headers["X-Sent"] = "v\r\nHost: other"
    print(answer.status, answer.body == request.body, answer.headers["x-seen"], require("tare.http").request(request))
  ]]
  )
  t.holds(box:with_server(WEB, "tare lua post.lua"), "201\ttrue\tv\tnil\ta header has a line end")
end)

t.finish()
