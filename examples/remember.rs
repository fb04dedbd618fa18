fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let mut memory = tierce::Memory::open(folder.path())?;
    memory.learn(&[("I live in Cork.", "A fine city.")])?;
    memory.learn(&[("I've just moved to Bergen.", "Bring a raincoat.")])?;

    let recalled = memory.recall("Where do I live?", 500)?;
    assert!(recalled.current.contains("Bergen") && !recalled.current.contains("Cork"));
    println!("{}", recalled.current);
    Ok(())
}
