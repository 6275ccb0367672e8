build: cc -O2 -g -fno-inline -o words words.c
benchmarks:
  Words:
    methods:
      count: ./words
compare: {fail_on: [worse, missing]}
