#!/usr/bin/env bats
# A signal can interrupt a call that waits for the warden. Each program here does 10,000 rounds of
# create, write, rename and unlink while signals keep coming, and stops at its first failure.

load helpers

# survives COMMAND...: it gets a SIGWINCH every millisecond or so, and prints how many it handled.
survives() {
    local handled
    # Not by bash: a `read -t` this short can leave it with SIGCHLD blocked for good.
    handled=$(agent -- perl -MPOSIX=WNOHANG -e 'my $job = fork // die; exec @ARGV or die if !$job;
        until (waitpid $job, WNOHANG) { kill WINCH => $job; select undef, undef, undef, 0.001 }
        exit($? != 0)' "$@")
    ((handled >= 20)) || complain "only '$handled' signals were handled"
    assert_equal "$(find . -name 'round*')" ""
}

@test "shell pipelines see no failure under frequent signals" {
    cat >program <<'END'
trap 'handled=$((handled + 1))' WINCH
set -e -o pipefail
mkdir moved
for batch in {1..100}; do
    echo text | cat | tee round0 >/dev/null &
    for i in {1..99}; do echo text >round$i; done
    until wait $!; do (($? > 128)); done
    mv round* moved
    rm moved/round{0..99}
done
echo $handled
END
    survives bash program
}

@test "make -j sees no failure while its children keep ending" {
    cat >Makefile <<'END'
batches := $(shell seq 200)
names = $(addprefix round$@-,$(shell seq 50))
all: $(batches)
	@echo $(words $^)
$(batches):
	@$(foreach name,$(names),$(file >$(name),text))mv round$@-* moved && rm moved/round$@-*
END
    user_sh 'mkdir moved'
    assert_equal "$(agent -- make -j4)" 200
    assert_equal "$(find . -name 'round*')" ""
}

@test "a Go program sees no failure under frequent signals" {
    cat >program.go <<'END'
package main

import ("os"; "os/signal"; "strconv"; "sync"; "syscall")

func must(err error) { if err != nil { panic(err) } }

func main() {
	signals := make(chan os.Signal, 1<<16)
	signal.Notify(signals, syscall.SIGWINCH)
	var workers sync.WaitGroup
	for worker := 0; worker < 4; worker++ {
		workers.Add(1)
		go func(name string) {
			defer workers.Done()
			for i := 0; i < 2500; i++ {
				must(os.WriteFile(name, []byte("text"), 0644))
				must(os.Rename(name, name+".moved"))
				must(os.Remove(name + ".moved"))
			}
		}("round" + strconv.Itoa(worker))
	}
	workers.Wait()
	os.Stdout.WriteString(strconv.Itoa(len(signals)))
}
END
    as_user go build program.go
    survives ./program
}

@test "a node program sees no failure under frequent signals" {
    cat >program.js <<'END'
const fs = require('fs');
let handled = 0;
process.on('SIGWINCH', () => handled++);
(async () => {
    for (let i = 0; i < 5000; i++) {
        fs.writeFileSync('round', 'text');
        fs.renameSync('round', 'round.moved');
        fs.unlinkSync('round.moved');
        await fs.promises.writeFile('round', 'text');
        await fs.promises.rename('round', 'round.moved');
        await fs.promises.unlink('round.moved');
    }
    console.log(String(handled));
})();
END
    survives node program.js
}

# Python's handlers lack SA_RESTART, and it does not retry a rename or an unlink by itself.
write_python_program() {
    cat >program.py <<'END'
import os, signal, sys
handled = []
signal.signal(signal.SIGWINCH, lambda *_: handled.append(1))
signal.siginterrupt(signal.SIGWINCH, sys.argv[1] == 'interrupt')
for _ in range(10000):
    with open('round', 'w') as file:
        file.write('text')
    os.rename('round', 'round.moved')
    os.unlink('round.moved')
print(len(handled))
END
}

@test "a Python program whose handler restarts calls sees no failure under frequent signals" {
    write_python_program
    survives python3 program.py restart
}

@test "with --no-undo --method acl a Python program whose handler interrupts calls sees no failure either" {
    write_python_program
    METHOD=acl UNDO=(--no-undo)
    survives python3 program.py interrupt
}
