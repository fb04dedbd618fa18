fn main() -> std::process::ExitCode {
    tierce::run()
}
