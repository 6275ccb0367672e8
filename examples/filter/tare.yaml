# Choosing cases. Try each of these with `tare list`, and then with `tare run`:
#
#   tare list                                     what `select` below chooses
#   tare list Digest                              a whole class
#   tare list 'Digest.filter:sha\d+$'             methods whose names start with a match of the regex
#   tare list 'filter:.*sum'                      the same in every class
#   tare list Digest --where size=4M              one value of a parameter
#   tare list Digest --exclude filter:md5         all but some
#   tare list 'Digest.sha256[size=1M]'            one case, by its id

trials: 3
select: ["Digest.filter:sha"]
matrix: {size: [1M, 4M]}

benchmarks:
  Digest:
    methods:
      md5: head -c {{size}} /dev/zero | md5sum
      sha1: head -c {{size}} /dev/zero | sha1sum
      sha256: head -c {{size}} /dev/zero | sha256sum
  Check:
    methods:
      cksum: head -c {{size}} /dev/zero | cksum
