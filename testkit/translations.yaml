# Eight sentences in each language, in the same order. A language model wrote and translated them.
en:
- The mayor announced on Tuesday that the old bridge will be closed for repairs until the end of summer.
- My grandmother used to bake bread every morning, and the whole house smelled of it.
- Doctors warn that children who sleep less than eight hours find it harder to concentrate at school.
- We expected sales to fall this year, but our customers bought more than ever before.
- If you lose your passport abroad, call the embassy and report it to the local police.
- The telescope has sent back the first pictures of a planet that orbits a distant star.
- Heavy rain flooded several villages last night, and hundreds of people had to leave their homes.
- I would like to thank everyone who helped us to organise this concert in such a short time.
de:
- Der Bürgermeister hat am Dienstag angekündigt, dass die alte Brücke bis zum Ende des Sommers wegen Reparaturen gesperrt wird.
- Meine Großmutter hat früher jeden Morgen Brot gebacken, und das ganze Haus roch danach.
- Ärzte warnen, dass sich Kinder, die weniger als acht Stunden schlafen, in der Schule schlechter konzentrieren können.
- Wir hatten für dieses Jahr mit sinkenden Umsätzen gerechnet, doch unsere Kunden kauften mehr als je zuvor.
- Wenn Sie im Ausland Ihren Pass verlieren, rufen Sie die Botschaft an und melden Sie es der örtlichen Polizei.
- Das Teleskop hat die ersten Bilder eines Planeten geschickt, der einen fernen Stern umkreist.
- Starker Regen hat letzte Nacht mehrere Dörfer überflutet, und Hunderte Menschen mussten ihre Häuser verlassen.
- Ich möchte allen danken, die uns geholfen haben, dieses Konzert in so kurzer Zeit zu organisieren.
pt:
- O prefeito anunciou na terça-feira que a ponte velha ficará fechada para obras até o fim do verão.
- Minha avó fazia pão todas as manhãs, e a casa inteira ficava com aquele cheiro.
- Os médicos alertam que crianças que dormem menos de oito horas têm mais dificuldade de se concentrar na escola.
- Esperávamos uma queda nas vendas este ano, mas nossos clientes compraram mais do que nunca.
- Se você perder o passaporte no exterior, ligue para a embaixada e avise a polícia local.
- O telescópio enviou as primeiras imagens de um planeta que orbita uma estrela distante.
- Chuvas fortes inundaram vários vilarejos ontem à noite, e centenas de pessoas tiveram de deixar suas casas.
- Gostaria de agradecer a todos que nos ajudaram a organizar este concerto em tão pouco tempo.
pl:
- Burmistrz ogłosił we wtorek, że stary most będzie zamknięty z powodu remontu do końca lata.
- Moja babcia co rano piekła chleb i pachniał nim cały dom.
- Lekarze ostrzegają, że dzieciom, które śpią mniej niż osiem godzin, trudniej skupić się w szkole.
- Spodziewaliśmy się w tym roku spadku sprzedaży, ale nasi klienci kupili więcej niż kiedykolwiek.
- Jeśli zgubisz paszport za granicą, zadzwoń do ambasady i zgłoś to miejscowej policji.
- Teleskop przesłał pierwsze zdjęcia planety, która krąży wokół odległej gwiazdy.
- Ulewny deszcz zalał ubiegłej nocy kilka wsi i setki ludzi musiały opuścić swoje domy.
- Chciałbym podziękować wszystkim, którzy pomogli nam zorganizować ten koncert w tak krótkim czasie.
fi:
- Pormestari ilmoitti tiistaina, että vanha silta suljetaan korjausten vuoksi kesän loppuun asti.
- Isoäitini leipoi leipää joka aamu, ja koko talo tuoksui siltä.
- Lääkärit varoittavat, että alle kahdeksan tuntia nukkuvien lasten on vaikeampi keskittyä koulussa.
- Odotimme myynnin laskevan tänä vuonna, mutta asiakkaamme ostivat enemmän kuin koskaan ennen.
- Jos kadotat passisi ulkomailla, soita suurlähetystöön ja ilmoita asiasta paikalliselle poliisille.
- Teleskooppi on lähettänyt ensimmäiset kuvat planeetasta, joka kiertää kaukaista tähteä.
- Rankkasade sai useat kylät tulvimaan viime yönä, ja satojen ihmisten oli jätettävä kotinsa.
- Haluaisin kiittää kaikkia, jotka auttoivat meitä järjestämään tämän konsertin näin lyhyessä ajassa.
tr:
- Belediye başkanı salı günü eski köprünün yaz sonuna kadar onarım için kapalı kalacağını açıkladı.
- Büyükannem her sabah ekmek pişirirdi ve bütün ev ekmek kokardı.
- Doktorlar, sekiz saatten az uyuyan çocukların okulda odaklanmakta daha çok zorlandığı konusunda uyarıyor.
- Bu yıl satışların düşmesini bekliyorduk ama müşterilerimiz her zamankinden daha fazla alışveriş yaptı.
- Yurt dışında pasaportunuzu kaybederseniz büyükelçiliği arayın ve durumu yerel polise bildirin.
- Teleskop, uzak bir yıldızın etrafında dönen bir gezegenin ilk fotoğraflarını gönderdi.
- Şiddetli yağmur dün gece birkaç köyü su altında bıraktı ve yüzlerce kişi evlerini terk etmek zorunda kaldı.
- Bu konseri bu kadar kısa sürede düzenlememize yardım eden herkese teşekkür etmek istiyorum.
ar:
- أعلن رئيس البلدية يوم الثلاثاء أن الجسر القديم سيغلق للإصلاح حتى نهاية الصيف.
- كانت جدتي تخبز الخبز كل صباح، وكانت رائحته تملأ البيت كله.
- يحذر الأطباء من أن الأطفال الذين ينامون أقل من ثماني ساعات يجدون صعوبة أكبر في التركيز في المدرسة.
- توقعنا أن تنخفض المبيعات هذا العام، لكن عملاءنا اشتروا أكثر من أي وقت مضى.
- إذا فقدت جواز سفرك في الخارج، فاتصل بالسفارة وأبلغ الشرطة المحلية.
- أرسل التلسكوب الصور الأولى لكوكب يدور حول نجم بعيد.
- أغرقت الأمطار الغزيرة عدة قرى الليلة الماضية، واضطر مئات الأشخاص إلى مغادرة منازلهم.
- أود أن أشكر كل من ساعدنا على تنظيم هذا الحفل في هذا الوقت القصير.
hi:
- महापौर ने मंगलवार को घोषणा की कि पुराना पुल गर्मियों के अंत तक मरम्मत के लिए बंद रहेगा।
- मेरी दादी हर सुबह रोटी बनाती थीं और पूरा घर उसकी खुशबू से भर जाता था।
- डॉक्टर चेतावनी देते हैं कि आठ घंटे से कम सोने वाले बच्चों को स्कूल में ध्यान लगाने में अधिक कठिनाई होती है।
- हमें इस साल बिक्री घटने की उम्मीद थी, लेकिन हमारे ग्राहकों ने पहले से कहीं ज़्यादा खरीदा।
- अगर विदेश में आपका पासपोर्ट खो जाए, तो दूतावास को फ़ोन करें और स्थानीय पुलिस को सूचना दें।
- दूरबीन ने एक दूर के तारे की परिक्रमा करने वाले ग्रह की पहली तस्वीरें भेजी हैं।
- कल रात भारी बारिश से कई गाँवों में बाढ़ आ गई और सैकड़ों लोगों को अपने घर छोड़ने पड़े।
- मैं उन सभी को धन्यवाद देना चाहता हूँ जिन्होंने इतने कम समय में यह संगीत कार्यक्रम आयोजित करने में हमारी मदद की।
vi:
- Hôm thứ Ba, thị trưởng thông báo rằng cây cầu cũ sẽ đóng cửa để sửa chữa cho đến cuối mùa hè.
- Bà tôi thường nướng bánh mì mỗi sáng, và cả nhà đều thơm mùi bánh.
- Các bác sĩ cảnh báo rằng trẻ em ngủ ít hơn tám tiếng sẽ khó tập trung hơn ở trường.
- Chúng tôi tưởng doanh số năm nay sẽ giảm, nhưng khách hàng đã mua nhiều hơn bao giờ hết.
- Nếu bạn mất hộ chiếu ở nước ngoài, hãy gọi cho đại sứ quán và báo cho cảnh sát địa phương.
- Kính viễn vọng đã gửi về những bức ảnh đầu tiên của một hành tinh quay quanh một ngôi sao xa xôi.
- Đêm qua mưa lớn đã làm ngập nhiều ngôi làng, và hàng trăm người phải rời bỏ nhà cửa.
- Tôi muốn cảm ơn tất cả những người đã giúp chúng tôi tổ chức buổi hòa nhạc này trong thời gian ngắn như vậy.
ko:
- 시장은 화요일에 오래된 다리가 보수 공사로 여름이 끝날 때까지 폐쇄된다고 발표했습니다.
- 우리 할머니는 매일 아침 빵을 구우셨고, 온 집 안에 그 냄새가 가득했습니다.
- 의사들은 여덟 시간보다 적게 자는 아이들이 학교에서 집중하기 더 어렵다고 경고합니다.
- 올해는 매출이 줄어들 것으로 예상했지만, 고객들은 그 어느 때보다 많이 구매했습니다.
- 해외에서 여권을 잃어버리면 대사관에 전화하고 현지 경찰에 신고하세요.
- 망원경이 먼 별 주위를 도는 행성의 첫 사진을 보내왔습니다.
- 어젯밤 폭우로 여러 마을이 침수되어 수백 명이 집을 떠나야 했습니다.
- 이렇게 짧은 시간에 이 콘서트를 준비하도록 도와주신 모든 분께 감사드리고 싶습니다.
th:
- นายกเทศมนตรีประกาศเมื่อวันอังคารว่าสะพานเก่าจะปิดซ่อมจนถึงสิ้นฤดูร้อน
- ยายของฉันเคยอบขนมปังทุกเช้า และกลิ่นหอมไปทั่วทั้งบ้าน
- แพทย์เตือนว่าเด็กที่นอนน้อยกว่าแปดชั่วโมงจะมีสมาธิที่โรงเรียนได้ยากขึ้น
- เราคาดว่ายอดขายจะลดลงในปีนี้ แต่ลูกค้าของเราซื้อมากกว่าที่เคย
- หากคุณทำหนังสือเดินทางหายในต่างประเทศ ให้โทรหาสถานทูตและแจ้งตำรวจท้องถิ่น
- กล้องโทรทรรศน์ได้ส่งภาพแรกของดาวเคราะห์ที่โคจรรอบดาวฤกษ์อันห่างไกลกลับมา
- ฝนตกหนักทำให้น้ำท่วมหลายหมู่บ้านเมื่อคืนนี้ และผู้คนหลายร้อยคนต้องออกจากบ้าน
- ผมขอขอบคุณทุกคนที่ช่วยเราจัดคอนเสิร์ตนี้ในเวลาอันสั้น
zh:
- 市长星期二宣布，那座老桥将封闭维修，直到夏天结束。
- 我奶奶以前每天早上都烤面包，整个房子都是面包的香味。
- 医生警告说，睡眠少于八小时的孩子在学校更难集中注意力。
- 我们原以为今年销量会下降，但客户买得比以往任何时候都多。
- 如果你在国外丢了护照，请给大使馆打电话，并向当地警方报案。
- 望远镜传回了一颗围绕遥远恒星运行的行星的首批照片。
- 昨晚的大雨淹没了几个村庄，数百人不得不离开家园。
- 我想感谢所有帮助我们在这么短的时间内组织这场音乐会的人。
ja:
- 市長は火曜日、古い橋を修理のため夏の終わりまで閉鎖すると発表しました。
- 祖母は毎朝パンを焼いていて、家中にその香りがしていました。
- 睡眠が八時間未満の子どもは学校で集中しにくいと、医師たちは警告しています。
- 今年は売上が落ちると予想していましたが、お客様はこれまで以上に買ってくださいました。
- 海外でパスポートをなくしたら、大使館に電話して、現地の警察に届け出てください。
- 望遠鏡が、遠くの恒星を回る惑星の最初の写真を送ってきました。
- 昨夜の大雨でいくつかの村が浸水し、数百人が家を離れなければなりませんでした。
- こんなに短い時間でこのコンサートの準備を手伝ってくださった皆様に感謝したいと思います。
sw:
- Meya alitangaza Jumanne kwamba daraja la zamani litafungwa kwa matengenezo hadi mwisho wa kiangazi.
- Bibi yangu alikuwa akioka mkate kila asubuhi, na nyumba nzima ilinukia mkate.
- Madaktari wanaonya kwamba watoto wanaolala chini ya saa nane hupata shida zaidi kuwa makini shuleni.
- Tulitarajia mauzo yashuke mwaka huu, lakini wateja wetu walinunua zaidi kuliko wakati wowote.
- Ukipoteza pasipoti yako nje ya nchi, piga simu ubalozini na uripoti kwa polisi wa eneo hilo.
- Darubini imetuma picha za kwanza za sayari inayozunguka nyota ya mbali.
- Mvua kubwa ilifurika vijiji kadhaa jana usiku, na mamia ya watu walilazimika kuacha nyumba zao.
- Ningependa kumshukuru kila mtu aliyetusaidia kuandaa tamasha hili kwa muda mfupi hivi.
