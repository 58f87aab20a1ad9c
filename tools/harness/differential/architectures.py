"""The few lines of assembly that differ between architectures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    name: str
    triplet: str  # The prefix of Debian's binutils, and the folder of its cross C library.
    multiarch: str  # The folder under /lib on a Debian system of this architecture.
    qemu: str
    interpreter: str
    call: str  # Calls {} through the PLT.
    initial_exec: str  # Refers to the thread-local variable {} in the initial-exec model.
    start: str  # Defines the entry point and prepares the stack for calls.
    arguments: str  # Passes the address `path` and the number 2, which is RTLD_NOW.
    done_unless_null: str  # Jumps to `done` if the last call returned something.
    pass_result: str
    pass_zero: str
    preamble: str = ""  # Marks a file with the ABI that Debian uses.


X86_64 = Architecture(
    "x86_64",
    "x86_64-linux-gnu",
    "x86_64-linux-gnu",
    "x86_64",
    "/lib64/ld-linux-x86-64.so.2",
    call="call {}@PLT",
    initial_exec="mov {}@gottpoff(%rip), %rax",
    start="_start: and $-16, %rsp",
    arguments="lea path(%rip), %rdi; mov $2, %esi",
    done_unless_null="test %rax, %rax; jnz done",
    pass_result="mov %rax, %rdi",
    pass_zero="xor %edi, %edi",
)
_I686 = Architecture(
    "i686",
    "i686-linux-gnu",
    "i386-linux-gnu",
    "i386",
    "/lib/ld-linux.so.2",
    call="call {}@PLT",
    initial_exec="mov {}@gotntpoff(%ebx), %eax",
    start="_start: and $-16, %esp; sub $16, %esp",
    arguments="movl $path, (%esp); movl $2, 4(%esp)",
    done_unless_null="test %eax, %eax; jnz done",
    pass_result="mov %eax, (%esp)",
    pass_zero="movl $0, (%esp)",
)
_AARCH64 = Architecture(
    "aarch64",
    "aarch64-linux-gnu",
    "aarch64-linux-gnu",
    "aarch64",
    "/lib/ld-linux-aarch64.so.1",
    call="bl {}",
    initial_exec="adrp x0, :gottprel:{0}; ldr x0, [x0, :gottprel_lo12:{0}]",
    start="_start:",
    arguments="adr x0, path; mov x1, 2",
    done_unless_null="cbnz x0, done",
    pass_result="",
    pass_zero="mov x0, 0",
)
_S390X = Architecture(
    "s390x",
    "s390x-linux-gnu",
    "s390x-linux-gnu",
    "s390x",
    "/lib/ld64.so.1",
    call="brasl %r14, {}@PLT",
    initial_exec="larl %r1, {}@indntpoff",
    start="_start: aghi %r15, -160",
    arguments="larl %r2, path; lghi %r3, 2",
    done_unless_null="ltgr %r2, %r2; jne done",
    pass_result="",
    pass_zero="lghi %r2, 0",
)
_ARMV7L = Architecture(
    "armv7l",
    "arm-linux-gnueabihf",
    "arm-linux-gnueabihf",
    "arm",
    "/lib/ld-linux-armhf.so.3",
    call="bl {}",
    initial_exec=".word {}(gottpoff)",
    start="_start:",
    arguments="ldr r0, =path; mov r1, #2",
    done_unless_null="cmp r0, #0; bne done",
    pass_result="",
    pass_zero="mov r0, #0",
    preamble=".eabi_attribute Tag_ABI_VFP_args, 1",
)
_PPC64LE = Architecture(
    "ppc64le",
    "powerpc64le-linux-gnu",
    "powerpc64le-linux-gnu",
    "ppc64le",
    "/lib64/ld64.so.2",
    call="bl {}; nop",
    initial_exec="ld 9, {}@got@tprel(2)",
    start="_start: lis 2, .TOC.@ha; addi 2, 2, .TOC.@l; clrrdi 1, 1, 4; stdu 1, -128(1)",
    arguments="lis 3, path@ha; addi 3, 3, path@l; li 4, 2",
    done_unless_null="cmpdi 3, 0; bne done",
    pass_result="",
    pass_zero="li 3, 0",
    preamble=".abiversion 2",
)
_RISCV64 = Architecture(
    "riscv64",
    "riscv64-linux-gnu",
    "riscv64-linux-gnu",
    "riscv64",
    "/lib/ld-linux-riscv64-lp64d.so.1",
    call="call {}@plt",
    initial_exec="la.tls.ie a0, {}",
    start=".option norelax; _start:",
    arguments="lla a0, path; li a1, 2",
    done_unless_null="bnez a0, done",
    pass_result="",
    pass_zero="li a0, 0",
)

FOREIGN = {each.name: each for each in (_AARCH64, _I686, _S390X, _ARMV7L, _PPC64LE, _RISCV64)}
