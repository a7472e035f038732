//! An outside program that uses what the second release added to the library. It is never edited.

use warpcheck::{Error, Family, Generator, Kernel, Settings, Verdict, assert_refines_spirv, read, to_spirv};

const HALVING: &str = "define i32 @f(i32 %x) {\n %r = udiv i32 %x, 2\n ret i32 %r\n}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let wrong = HALVING.replace("udiv i32 %x, 2", "ashr i32 %x, 1");
    let outcomes = Settings::default().samples(8).kernel("f").validate_files(HALVING, &wrong)?;
    assert!(outcomes[0].verdict == Verdict::Mismatch && outcomes[0].input().is_some());
    assert_eq!(Settings::default().pin("x", &[6]).validate_files(HALVING, &wrong)?[0].verdict, Verdict::Ok);
    assert!(matches!(Settings::default().check_file(""), Err(Error::Unusable(_))));
    assert!(read(HALVING)?[0].is_ok());

    let racy: Kernel = "lanes 2\nglobal word[1]\nentry:\n store word[0], lane\n exit".parse()?;
    let settings = Settings::default().machine("barriers").threads([4, 1, 1]).races(true);
    assert_eq!(settings.check(&racy)?[0].verdict, Verdict::Race);
    assert!(Generator::default().rich().kernel(1).verify().is_ok());

    let shader = Generator::default().family(Family::Shader).lanes(4).kernel(1);
    assert_eq!(to_spirv(&shader)?[0], 0x0723_0203);
    assert_refines_spirv(&shader, |words| words);
    Ok(())
}
