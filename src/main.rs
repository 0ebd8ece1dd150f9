fn main() -> std::process::ExitCode {
    trapline::main()
}
